const bufferutil = require("bufferutil");
const lightningcss = require("lightningcss");

const text = Buffer.from("a frame of a WebSocket");
const masked = Buffer.alloc(text.length);
bufferutil.mask(text, Buffer.from([1, 2, 3, 4]), masked, 0, text.length);
console.log(masked.toString("hex"));
bufferutil.unmask(masked, Buffer.from([1, 2, 3, 4]));
console.log(masked.toString());

const transform = (css, options) =>
  lightningcss.transform({ filename: "a.css", code: Buffer.from(css), minify: true, ...options });
const visitor = { Length: ({ unit, value }) => ({ unit, value: 2 * value }) };
console.log(transform(".a { color: #ff0000; width: 4px }", { visitor }).code.toString());
try {
  transform(".a { color: red } }");
} catch (error) {
  console.log(error.message);
}

const read = async (file) => (file.endsWith("b.css") ? ".b{top:0}" : '@import "b.css";');
lightningcss
  .bundleAsync({ filename: "a.css", minify: true, resolver: { read } })
  .then(({ code }) => console.log(code.toString()));

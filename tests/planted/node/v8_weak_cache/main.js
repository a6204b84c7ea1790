const { eachByte } = require(process.argv[2]);
for (let n = 0; n < 4; n++) {
  const text = `line ${n} of a short text `.repeat(4);
  const seen = [];
  eachByte(text, (byte) => seen.push(String.fromCharCode(byte)));
  if (seen.join("") !== text) process.exit(1);
}
console.log("ok");

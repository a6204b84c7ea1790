const ext = require(process.argv[2]);
(() => ext.setKey(Buffer.alloc(256, 1)))();
for (let i = 0; i < 10; i++) {
  if (ext.checksum(i) !== 256 + i) process.exit(1);
}
console.log("ok");

const ext = require(process.argv[2]);
ext.checksum(Buffer.alloc(256, 1)).then((sum) => {
  if (sum !== 256) process.exit(1);
  console.log("ok");
});

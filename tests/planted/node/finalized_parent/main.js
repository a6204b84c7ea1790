const ext = require(process.argv[2]);
const cursor = (() => ext.lastRow(ext.openTable()))();
setTimeout(() => {
  setImmediate(() => {
    if (ext.readRow(cursor) !== 15) process.exit(1);
    console.log("ok");
  });
});

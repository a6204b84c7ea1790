const ext = require(process.argv[2]);
ext.fetchRow(ext.openTable()).then((row) => {
  if (row !== 15) process.exit(1);
  console.log("ok");
});

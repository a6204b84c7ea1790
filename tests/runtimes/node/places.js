const probe = require(process.argv[2]);
probe.wrapResult(() => 1);
probe.makeObject();
probe.wrapResult(
  () => probe.makeObject(),
);
probe.identity(1);
probe.makeObject();

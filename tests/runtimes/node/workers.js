const { Worker, isMainThread, parentPort, workerData } = require("worker_threads");
const probe = require(isMainThread ? process.argv[2] : workerData.addon);

function sum(count) {
  let total = 0;
  for (let i = 0; i < count; i++) total += probe.wrapResult(() => i)[0];
  return total;
}

if (isMainThread) {
  const start = (endless) =>
    new Worker(__filename, { workerData: { addon: process.argv[2], endless } });
  start(false).on("message", (total) => console.log(total + sum(4)));
  const endless = start(true);
  endless.on("message", () => endless.terminate());
} else {
  parentPort.postMessage(sum(4));
  while (workerData.endless) sum(1);
}

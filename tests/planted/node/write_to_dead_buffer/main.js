const { start, stop } = require(process.argv[2]);
const turn = () => new Promise(setImmediate);

async function job() {
  const memory = Buffer.alloc(256);
  start(memory);
  await turn();
  stop(memory);
}

(async () => {
  for (let i = 0; i < 4; i++) {
    await job();
    await turn();
  }
  console.log("ok");
})();

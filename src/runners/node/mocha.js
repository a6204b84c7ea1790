// The plug-in for mocha 10 to 12. In parallel mode, each worker has a Runner of its own.

/** @param {any} test A retry is a copy of the first attempt. */
const mochaName = (test) => nameOf(test.retriedTest?.() ?? test, test.file, test.fullTitle());

/** @param {any} suite */
function selectMochaTests(suite) {
  suite.tests = suite.tests.filter((test) => request("wanted", mochaName(test)));
  suite.suites.forEach(selectMochaTests);
}

/**
 * Returns a function that ends the test that is running. Mocha's own "test end" comes before the
 * afterEach hooks.
 * @param {any} runner
 */
function listenToMocha(runner) {
  /** @type {{test: any, message?: string} | undefined} */
  let running;
  const on = (event, listener) =>
    runner.prependListener(event, (...args) => ownWork("mocha", () => listener(...args)));
  const end = () => {
    if (running) request(running.message === undefined ? "pass" : "fail", running.message);
    running = undefined;
  };
  const begin = (test) => {
    end();
    request("begin", mochaName(test));
    running = { test };
  };

  on("test", begin);
  on("pending", (test) => running || (begin(test), end()));
  on("suite end", end);
  on("end", end);
  on("fail", (failed, error) => {
    if (running && (failed.type === "hook" || failed === running.test)) {
      running.message ??= describe(error);
    } else if (failed.type === "hook") {
      failed.parent.eachTest((test) => blame(mochaName(test), error));
    } else {
      blame(mochaName(failed), error);
    }
  });
  return end;
}

/** @param {any} Runner */
function followMocha(Runner) {
  /** @type {WeakMap<object, () => void>} */
  const enders = new WeakMap();

  // The runner has applied `.only` and counted its tests by now, so --fail-zero is not upset.
  observe(Runner.prototype, "runSuite", (runner, [suite]) =>
    ownWork("mocha", () => {
      if (!suite.root || enders.has(runner) || request("testing")) return;
      selectMochaTests(suite);
      enders.set(runner, listenToMocha(runner));
    }),
  );
  observe(Runner.prototype, "hookUp", (runner, args) => {
    const [kind, next] = args;
    if (kind === "afterEach" && enders.has(runner)) {
      args[1] = (...results) => (ownWork("mocha", enders.get(runner)), next(...results));
    }
  });
}

// Only mocha's own module gets a wrapper, so that no other has one more frame in its stack traces.
{
  const { prototype } = builtIn("module");
  let { load } = prototype;

  function loadMocha(...args) {
    const result = Reflect.apply(load, this, args);
    ownWork("mocha", () => followMocha(this.exports.Runner));
    return result;
  }

  Object.defineProperty(prototype, "load", {
    get() {
      return /\/mocha[^/]*\/lib\/mocha\.c?js$/.test(this.id) ? loadMocha : load;
    },
    set(value) {
      if (this === prototype) load = value;
      else Object.defineProperty(this, "load", { value, writable: true, configurable: true });
    },
  });
}

// The plug-in for node:test, Node 20 to 26. With --test, each file runs in a process of its own.

const NEWEST_KNOWN_NODE = 26;

/** @param {any} Test The prototype of tests, suites and hooks. */
function followNodeTest(Test) {
  const own = (work) => (test, args) => ownWork("node:test", () => work(test, ...args));
  const isGroup = (test) => test.reportedType === "suite" || (!test.parent && !test.hookType);
  // A subtest is a part of its test, and --test has a subclass for the files that it starts.
  const isTest = (test) =>
    Object.getPrototypeOf(test) === Test && test.parent && isGroup(test.parent);
  const titles = (test) => (test.parent ? [...titles(test.parent), test.name] : []);
  const name = (test) => nameOf(test, test.entryFile ?? process.argv[1], titles(test).join(" > "));
  const testsIn = (test) =>
    isGroup(test) ? test.subtests.flatMap(testsIn) : [test].filter(isTest);
  const causeOf = (error) => (error?.code === "ERR_TEST_FAILURE" ? (error.cause ?? error) : error);
  const hasFailed = (test) => !test.passed && !test.isTodo && !test.skipped;
  const errorIn = (test) =>
    test.subtests.filter(hasFailed).map(errorIn).find(Boolean) ?? test.error;
  const running = new Set();
  const settled = new WeakSet();

  observe(Test, "run", own((test) => {
    if (!isTest(test)) return;
    if (request("wanted", name(test))) {
      running.add(test);
      request("begin", name(test));
    } else {
      Object.assign(test, { fn() {}, skipped: true, expectedAssertions: 0, expectFailure: false });
    }
  }));

  // A suite with no wanted test needs no set-up. The root may yet get more tests.
  observe(Test, "runHook", own((suite, kind) => {
    if (!suite.parent || !isGroup(suite) || kind !== "before" || settled.has(suite)) return;
    settled.add(suite);
    const tests = testsIn(suite).map(name);
    if (tests.length > 0 && !tests.some((each) => request("wanted", each))) {
      Object.assign(suite.hooks, { before: [], after: [] });
    }
  }));

  observe(Test, "postRun", own((test) => {
    if (!running.delete(test)) return;
    // Tests may run at once, and end in any order.
    request("switch", name(test));
    if (hasFailed(test) || (!test.isTodo && test.subtests.some(hasFailed))) {
      request("fail", describe(causeOf(errorIn(test))));
    } else {
      request("pass");
    }
  }));

  // A `before` or `after` hook has failed, or the body of a `describe`.
  observe(Test, "fail", own((test, error) => {
    if (!isGroup(test) || error?.failureType === "subtestsFailed") return;
    const tests = testsIn(test);
    if (tests.length === 0) blame(name(test), causeOf(error));
    for (const each of tests.map(name)) {
      if (request("wanted", each)) blame(each, causeOf(error));
    }
  }));
}

// Node does not export the class, but it extends AsyncResource and its constructor sets this field.
{
  const { prototype } = builtIn("async_hooks").AsyncResource;
  const field = "activeSubtests";

  Object.defineProperty(prototype, field, {
    configurable: true,
    set(value) {
      delete prototype[field];
      this[field] = value;
      ownWork("node:test", () => request("testing") || followNodeTest(Object.getPrototypeOf(this)));
    },
  });

  // A later version may have no such field. A listener is visible, so the known ones get none.
  if (parseInt(process.versions.node) > NEWEST_KNOWN_NODE) {
    process.on("exit", () => {
      const isLoaded = process.moduleLoadList.includes("NativeModule test");
      if (isLoaded && Object.hasOwn(prototype, field)) request("broken", "node:test");
    });
  }
}

// What the Node plug-ins share. The files of this folder are evaluated as the body of one function.

const builtIn = process.getBuiltinModule; // from Node 20.16
const { relative } = builtIn("path");
const { Buffer } = builtIn("buffer");
const folder = process.cwd;

/** @type {((verb: string, text: Buffer) => Buffer | undefined) | undefined} */
let bridge;

/**
 * The request function of runners.h.
 * @param {string} verb
 * @param {string | Buffer} text
 */
function request(verb, text = "") {
  bridge ??= process._linkedBinding("gcstress");
  return bridge(verb, Buffer.from(text));
}

let isBroken = false;

/**
 * Runs the plug-in's own work. If that fails, the plug-ins do nothing more.
 * @template T
 * @param {string} runner
 * @param {() => T} work
 * @returns {T | undefined}
 */
function ownWork(runner, work) {
  try {
    return isBroken ? undefined : work();
  } catch {
    isBroken = true;
    // Node's permission model may refuse the bridge itself.
    if (bridge) request("broken", runner);
  }
}

/**
 * Makes a method call `observer` first, with the same receiver and arguments.
 * @param {object} owner
 * @param {string} name
 * @param {(receiver: any, args: any[]) => void} observer
 */
function observe(owner, name, observer) {
  owner[name] = new Proxy(owner[name], {
    apply(original, receiver, args) {
      observer(receiver, args);
      return Reflect.apply(original, receiver, args);
    },
  });
}

/** @type {WeakMap<object, Buffer>} */
const names = new WeakMap();

/**
 * Workers number equal names separately, so a name begins with its file.
 * @param {object} test
 * @param {string | undefined} file
 * @param {string} title
 */
function nameOf(test, file, title) {
  if (!names.has(test)) {
    const parts = [file && relative(folder(), file), title];
    names.set(test, request("name", parts.filter(Boolean).join(": ")));
  }
  return names.get(test);
}

/**
 * The place is the innermost one outside Node and installed packages.
 * @param {any} error Whatever a test has thrown.
 */
function describe(error) {
  try {
    const frames = String(error.stack).match(/^ +at .*:\d+:\d+\)?$/gm) ?? [];
    const frame = frames.find((line) => !/node:|node_modules/.test(line));
    const place = frame?.replace(/^\s+at (.*? \()?(file:\/\/)?|:\d+\)?$/g, "");
    return [place, error.message ?? String(error)].filter(Boolean).join(": ");
  } catch {
    return "an error with no message";
  }
}

/**
 * Reports an error outside a test as a failure of a test that it concerns.
 * @param {Buffer} name
 * @param {any} error
 */
function blame(name, error) {
  request("begin", name);
  request("fail", describe(error));
}

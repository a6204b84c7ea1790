// Notices a program that measures its memory or watches the collector.

const v8 = builtIn("v8");

/** @param {string} verb */
const addTrait = (verb) => ownWork("Node", () => request(verb));

for (const [owner, name] of [
  [process.memoryUsage, "rss"],
  [process, "memoryUsage"],
  [process, "resourceUsage"],
  [v8, "getHeapStatistics"],
  [v8, "getHeapSpaceStatistics"],
]) {
  observe(owner, name, () => addTrait("measures"));
}

observe(v8.GCProfiler.prototype, "start", () => addTrait("counts"));
observe(builtIn("perf_hooks").PerformanceObserver.prototype, "observe", (_, [options]) => {
  if ([options?.type, options?.entryTypes].flat().includes("gc")) addTrait("counts");
});

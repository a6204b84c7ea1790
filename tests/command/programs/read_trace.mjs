// Prints the tracks that the trace engine of Chrome's DevTools finds in a trace.
// usage: node read_trace.mjs ENGINE_FOLDER TRACE
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const [engine, path] = process.argv.slice(2);
globalThis.DOMRect ??= class {};
const { TraceModel } = await import(pathToFileURL(`${engine}/models/trace/trace.js`));
const model = TraceModel.Model.createWithAllHandlers();
await model.parse(JSON.parse(readFileSync(path, "utf8")).traceEvents);
const { Meta, Renderer } = model.parsedTrace().data;

const tracks = [];
for (const [pid, threads] of Meta.threadsInProcess) {
    for (const [tid, named] of threads) {
        const slices = Renderer.processes.get(pid)?.threads.get(tid)?.entries ?? [];
        tracks.push({
            process: Meta.processNames.get(pid).args.name,
            name: named.args.name,
            durations: slices.map((slice) => slice.dur),
        });
    }
}
console.log(JSON.stringify(tracks));

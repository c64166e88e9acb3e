// Usage: node devtools.mjs ENGINE-FOLDER TRACE.json
// Prints what the trace engine of Chrome DevTools makes of a trace: threads, nested slices, flows.
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const [folder, file] = process.argv.slice(2);
globalThis.DOMRect ??= class {};
const Trace = await import(pathToFileURL(`${folder}/models/trace/trace.js`).href);
const events = JSON.parse(readFileSync(file, "utf8")).traceEvents;
const model = Trace.TraceModel.Model.createWithAllHandlers();
await model.parse(events);
const { Meta, Renderer, Flows } = model.parsedTrace().data;

const slice = ({ entry, children }) => ({
  name: entry.name,
  category: entry.cat,
  us: entry.dur,
  args: entry.args,
  children: children.map(slice),
});
const threads = [...Renderer.processes.values()].flatMap((process) =>
  [...process.threads.values()].map((thread) => [thread.name, [...thread.tree.roots].map(slice)]),
);
const asynchronous = events.filter((event) => event.ph === "b" || event.ph === "e");
console.log(
  JSON.stringify({
    processes: [...Meta.processNames.values()].map((event) => event.args.name),
    threads: Object.fromEntries(threads),
    flows: Flows.flows.map((flow) => flow.map((event) => event.name)),
    pairs: Trace.Helpers.Trace.createMatchedSortedSyntheticEvents(asynchronous).map((pair) => ({
      name: pair.name,
      category: pair.cat,
      us: pair.dur,
    })),
  }),
);

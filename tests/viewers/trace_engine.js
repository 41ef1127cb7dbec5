// Prints, as JSON, what Chrome DevTools' trace engine makes of a trace: each thread's name, and the
// calls and self time of each slice name, in nanoseconds. With samples, it adds the self and total
// time of each function in microseconds.
//
//     node trace_engine.js NODE_MODULES TRACE
/* eslint-env node */
"use strict";

const fs = require("fs");
const path = require("path");
const {pathToFileURL} = require("url");

function addSlices(slices, roots) {
    const pending = [...roots];
    while (pending.length) {
        const node = pending.pop();
        node.children.forEach((child) => pending.push(child));
        if (node.entry.ph === "X" && node.entry.name !== "ProfileCall") {
            const [count, cost] = slices.get(node.entry.name) || [0, 0];
            slices.set(node.entry.name, [count + 1, cost + Math.round(node.selfTime * 1000)]);
        }
    }
}

function describeSamples({Samples}) {
    const functions = {};
    for (const threads of Samples.profilesInProcess.values()) {
        for (const {parsedProfile} of threads.values()) {
            for (const {functionName, self, total} of parsedProfile.nodes()) {
                const [own, all] = functions[functionName] || [0, 0];
                functions[functionName] =
                    [own + Math.round(self * 1000), all + Math.round(total * 1000)];
            }
        }
    }
    return Samples.profilesInProcess.size ? {functions} : {};
}

async function main(modules, file) {
    global.DOMRect = global.DOMRect || class {};
    const engine = await import(
        pathToFileURL(path.join(modules, "@paulirish/trace_engine/models/trace/trace.js")));
    const model = engine.TraceModel.Model.createWithAllHandlers();
    await model.parse(JSON.parse(fs.readFileSync(file, "utf8")).traceEvents);

    const threads = [];
    const slices = new Map();
    for (const {threads: own} of model.parsedTrace().data.Renderer.processes.values()) {
        for (const thread of own.values()) {
            const roots = thread.tree ? [...thread.tree.roots] : [];
            if (roots.length) {
                threads.push(thread.name);
            }
            addSlices(slices, roots);
        }
    }
    console.log(JSON.stringify({
        threads: threads.sort(), slices: Object.fromEntries(slices),
        ...describeSamples(model.parsedTrace().data),
    }));
}

main(...process.argv.slice(2));

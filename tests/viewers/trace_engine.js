// Prints, as JSON, what Chrome DevTools' trace engine makes of a trace: each thread's name, and the
// calls and self time of each slice name, in nanoseconds. Sampled functions are listed apart.
//
//     node trace_engine.js NODE_MODULES TRACE
/* eslint-env node */
"use strict";

const fs = require("fs");
const path = require("path");
const {pathToFileURL} = require("url");

function addSlices(slices, functions, roots) {
    const pending = [...roots];
    while (pending.length) {
        const node = pending.pop();
        node.children.forEach((child) => pending.push(child));
        if (node.entry.ph === "X") {
            const {callFrame} = node.entry;
            const [table, name] =
                callFrame ? [functions, callFrame.functionName] : [slices, node.entry.name];
            const [count, cost] = table.get(name) || [0, 0];
            table.set(name, [count + 1, cost + Math.round(node.selfTime * 1000)]);
        }
    }
}

async function main(modules, file) {
    global.DOMRect = global.DOMRect || class {};
    const engine = await import(
        pathToFileURL(path.join(modules, "@paulirish/trace_engine/models/trace/trace.js")));
    const model = engine.TraceModel.Model.createWithAllHandlers();
    await model.parse(JSON.parse(fs.readFileSync(file, "utf8")).traceEvents);

    const threads = [];
    const slices = new Map();
    const functions = new Map();
    for (const {threads: own} of model.parsedTrace().data.Renderer.processes.values()) {
        for (const thread of own.values()) {
            const roots = thread.tree ? [...thread.tree.roots] : [];
            if (roots.length) {
                threads.push(thread.name);
            }
            addSlices(slices, functions, roots);
        }
    }
    console.log(JSON.stringify({
        threads: threads.sort(), slices: Object.fromEntries(slices),
        ...(functions.size ? {functions: Object.fromEntries(functions)} : {}),
    }));
}

main(...process.argv.slice(2));

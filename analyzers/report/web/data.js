// The report's data, as data.c wrote it, and how its figures are spelled. A label is an index into
// data.labels. The scripts of this folder are joined into one, in the order that report.c gives.
/* exported data, rowOf, changeOf, formatCount, formatTime, formatCost, formatShare,
   formatChange, formatRelativeChange, countOf */
"use strict";

/**
 * @typedef {{name: string, counter: string, unit: string, isTime: boolean,
 *     total: number, processes: number, lost: number, incomplete: boolean, invalid: boolean,
 *     failure: string, countsRecursionTwice: boolean, warnings: string[],
 *     omittedWarnings: number, limits: string, margin: string}} Run
 * @typedef {{count: number, self: number, total: number}} Cost
 * @typedef {Cost & {label: number, mean: number, min: number, max: number, p50: number,
 *     p90: number, p99: number, samples: number, unfinished: number, extras: number[]}} Row
 * @typedef {{label: number, presence: "both"|"new"|"gone", before: Cost, after: Cost}} Change
 * @typedef {{title: string, name: string, pid: number, id: number, busy: number,
 *     slices: number[][]}} Lane  A slice is [busy, label, its self cost], or empty.
 * @typedef {{heading: string, rows: Object<string, string>[], omitted: number}} Series
 *     A row's keys are the headings of the columns.
 */

/**
 * @type {{run: Run, before?: Run, labels: string[], shortenedTexts: number, gaps: number,
 *     threads: number, unfinished: number, extras: {heading: string, isCost: boolean}[],
 *     rows: Row[], omittedRows: number, omittedSelf: number, exactPercentileLimit: number,
 *     series: Series[], changes?: Change[], omittedChanges?: number,
 *     frames: number[][], omittedFrames: number, calls: number[][], omittedCalls: number,
 *     lanes: Lane[], omittedLanes: number, span: number, sliceWidth: number, isOnClock: boolean,
 *     isSampled: boolean, isCounted: boolean, samples: number, waiting: string}}
 * A frame is [parent, label, count, self, total], widest first. A call is [caller, callee, count,
 * cost], costliest first. The root is its own parent. Its label, and the top level as a
 * caller, are -1. In a sampled run, their counts are of the samples that pass through them, and a
 * row's is of those that end in it. Exact counts have calls, but no cost of a single call, and a
 * count of 0 means that the calls are not known.
 */
const data = JSON.parse(document.getElementById("data").textContent);

/** @type {Map<number, Row>} */
const rowOf = new Map(data.rows.map((row) => [row.label, row]));
/** @type {Map<number, Change>} */
const changeOf = new Map((data.changes || []).map((change) => [change.label, change]));

const grouping = new Intl.NumberFormat("en-US");

/** @param {number} count */
function formatCount(count) {
    return grouping.format(count);
}

/** @param {number} count @param {string} noun @param {string} [plural] */
function countOf(count, noun, plural = `${noun}s`) {
    return `${formatCount(count)} ${count === 1 ? noun : plural}`;
}

/** Rounds as mmprof's tables do. @param {number} time In nanoseconds. */
function formatTime(time) {
    if (time < 1000) return `${time} ns`;
    const scales = [[10, "µs"], [1e4, "ms"], [1e7, "s"]];
    const [step, name] = scales.find(([size]) => Math.round(time / size) < 1e5) || scales[2];
    return `${(Math.round(time / step) / 100).toFixed(2)} ${name}`;
}

/** @param {number} cost */
function formatCost(cost) {
    return (data.run.isTime ? formatTime : formatCount)(cost);
}

/** @param {number} part @param {number} [whole] */
function formatShare(part, whole = data.run.total) {
    return `${(whole ? 100 * part / whole : 0).toFixed(2)}%`;
}

/** @param {number} change @param {(size: number) => string} [format] */
function formatChange(change, format = formatCost) {
    return change ? (change > 0 ? "+" : "−") + format(Math.abs(change)) : "0";
}

/**
 * As in mmprof's tables, a small change gets more digits, so that it never reads as none.
 * @param {number} before
 * @param {number} after
 */
function formatRelativeChange(before, after) {
    if (!before) return after ? "from 0" : "0";
    return formatChange(after - before, (size) => {
        const percent = 100 * size / before;
        return percent < 0.001 ? "<0.001%" : `${percent.toFixed(percent < 1 ? 3 : 2)}%`;
    });
}

// The timeline's words: its ruler, its legend, and what a mark's tooltip says.
import {add, addName, emptied, fitName} from "./elements.js";
import {countOf, formatCount} from "./format.js";
import {ESTIMATED, FOLDED, LOAD, OVERWRITTEN, SUMMED, UNFINISHED, WAITING} from "./lanes.js";

import {isServed} from "./server.js";
import {select} from "./state.js";

/**
 * @typedef {import("./lanes.js").Mark} Mark
 * @typedef {import("./lanes.js").Timeline} Timeline
 */

const LEGEND_SIZE = 8;
const CALLERS_IN_TOOLTIP = 6;
const CHARACTER_WIDTH = 7;

/**
 * @param {Timeline} timeline
 * @param {import("./state.js").Span} window
 * @param {number} width
 * @returns {number[]} The times of the ticks.
 */
export function drawRuler(timeline, {from, to}, width) {
    const fits = (/** @type {number} */ step) =>
        (step / (to - from)) * width >=
        CHARACTER_WIDTH * timeline.formatMoment(to, step).length + 24;
    let step = 1;
    for (let turn = 0; !fits(step) && step < to - from; turn++) step *= turn % 3 === 1 ? 2.5 : 2;
    const ruler = emptied("ticks");
    const first = Math.ceil(from / step);
    const ticks = Array.from(
        {length: Math.floor(to / step) - first + 1},
        (_, at) => (first + at) * step,
    );
    for (const time of ticks) {
        const text = timeline.formatMoment(time, step, to);
        if (((to - time) / (to - from)) * width < CHARACTER_WIDTH * text.length) break;
        add(ruler, "span", "", text).style.left = `${(100 * (time - from)) / (to - from)}%`;
    }
    return ticks;
}

/** @param {Map<number, number>} pixels By label. @param {number} flags Of the marks in sight. */
export function drawLegend(pixels, flags) {
    const legend = emptied("legend");
    for (const [flag, sign, text] of /** @type {[number, string, string][]} */ ([
        [FOLDED, "▨", isServed ? "folded" : "folded: mmprof view has the detail"],
        [UNFINISHED, "›", "unfinished"],
        [ESTIMATED, "┄", "estimated"],
        [OVERWRITTEN, "Shaded:", "overwritten"],
        [SUMMED, "Shaded:", "only slow intervals were kept"],
    ]))
        if (flags & flag) add(legend, "span", "sign", `${sign} ${text}`);
    for (const [label] of [...pixels]
        .sort((left, right) => right[1] - left[1])
        .slice(0, LEGEND_SIZE))
        Object.assign(addName(legend, "button", label, 26), {
            tabIndex: -1,
            onclick: () => select(label),
        });
}

/** @param {Mark} mark @param {boolean} isMemory */
function describeValue({count, text}, isMemory) {
    const [low, high, latest] = text
        .split(",")
        .map((value) => formatCount(BigInt(value)) + (isMemory ? " bytes" : ""));
    return count > 1
        ? `${countOf(count, "value")} from ${low} to ${high}; the latest is ${latest}`
        : latest;
}

/** @param {Timeline} timeline @param {Mark} mark */
function listCallers(timeline, {stack}) {
    const callers = timeline.pathTo(stack).slice(0, -1).reverse();
    return callers
        .slice(0, CALLERS_IN_TOOLTIP)
        .map((caller) => `← ${fitName(timeline.tree.labels[caller], 60)}`)
        .concat(
            callers.length > CALLERS_IN_TOOLTIP
                ? [`← and ${callers.length - CALLERS_IN_TOOLTIP} more`]
                : [],
        );
}

/**
 * @param {Timeline} timeline
 * @param {import("./timeline_layout.js").TimelineRow} row
 * @param {Mark} mark
 * @returns {[heading: string, lines: string[]]}
 */
export function describeMark(timeline, {kind, key, track}, mark) {
    const {start, end, count, cost, flags} = mark;
    const moment = (/** @type {number} */ time) =>
        timeline.formatMoment(time, (end - start) / 100, end);
    const isPoint = start === end || (kind === "activity" && !(flags & (WAITING | FOLDED)));
    const when = isPoint ? `at ${moment(start)}` : `from ${moment(start)} to ${moment(end)}`;
    if (key === LOAD) return [`About ${cost.toFixed(1)} busy threads`, [when]];
    const noun = {
        activity: flags & WAITING ? "wait" : "sample",
        intervals: "interval",
        instants: "instant",
        frames: "sample",
        values: "",
    }[kind];
    const hasLength = kind === "intervals" || noun === "wait";
    let what = hasLength ? timeline.formatLength(cost) : countOf(count, noun);
    if (kind === "values") what = describeValue(mark, Boolean(timeline.values.get(key)?.isMemory));
    else if (kind === "frames")
        what = `About ${timeline.formatLength(end - start)}${count ? `, by ${what}` : ""}`;
    else if (flags & FOLDED && hasLength) what += ` in ${countOf(count, noun)}`;
    const isMixed = flags & FOLDED && kind !== "values";
    return [
        fitName(mark.label, 200),
        [
            kind === "values" ? "" : mark.text,
            what,
            `${track.name} ${track.id}`.trim() + `, ${when}`,
            isMixed ? "Folded: other labels may be among these" : "",
            flags & UNFINISHED ? "Unfinished: it counts up to the last time known" : "",
            flags & ESTIMATED && kind !== "frames" ? "Estimated" : "",
            ...(kind === "activity" ? listCallers(timeline, mark) : []),
        ].filter(Boolean),
    ];
}

// The selected label: its figures, its slowest calls, its callers and its callees.
import {changeOf} from "./costs.js";
import {add, addFigure, addName, byId, emptied, trendOf} from "./elements.js";
import {countOf, formatChange, formatCount, formatShare} from "./format.js";
import {ESTIMATED, keyOf, overviewOf, UNFINISHED} from "./lanes.js";
import {labels} from "./payload.js";
import {announce, linkTo, select, shown, shownRun, spanText, update, view, watch} from "./state.js";

/**
 * A frame such as [kernel] or [overwritten], which has no source to show.
 * @param {number} label
 */
export function isPseudoFrame(label) {
    const {facts, rows} = shown.costs;
    const isScope = facts.source === "intervals" && rows.get(label)?.count !== 0;
    return !isScope && /^\[.*\]$|_\[k\]$/.test(labels[label]);
}

/** The selected label, or else the function with the greatest self cost or change, or else -1. */
export function labelInDetail() {
    const {costs, before, selected} = shown;
    if (selected >= 0) return selected;
    let [found, most] = [-1, -1];
    for (const label of [...costs.rows.keys(), ...(before?.rows.keys() ?? [])]) {
        const size = Math.abs(
            (costs.rows.get(label)?.self ?? 0) - (before?.rows.get(label)?.self ?? 0),
        );
        if (size > most && !isPseudoFrame(label)) [found, most] = [label, size];
    }
    return found;
}

/** @param {Node} list @param {import("./payload.js").Row} row */
function addCosts(list, row) {
    const {costs} = shown;
    const {format, facts} = costs;
    addFigure(list, `Self · ${costs.share(row.self)}`, format(row.self));
    addFigure(list, `Total · ${costs.share(row.total)}`, format(row.total));
    if (costs.isSampled) {
        addFigure(list, "Self samples", formatCount(row.count));
        addFigure(list, "Total samples", formatCount(row.samples ?? 0));
    } else if (row.count || facts.source === "intervals") {
        addFigure(list, "Calls", formatCount(row.count));
    }
    const doubt = row.count > facts.exactPercentileLimit ? "≈ " : "";
    row.durations?.slice(0, row.count > 1 ? undefined : 0).forEach((duration, index) => {
        const heading = ["Min", "Mean", "Max", "p50", "p90", "p99"][index];
        addFigure(list, heading, (heading[0] === "p" ? doubt : "") + format(duration));
    });
    if (row.unfinished) addFigure(list, "Unfinished", formatCount(row.unfinished));
    for (const [heading, figure, isCost] of row.extras ?? [])
        addFigure(list, heading, (isCost ? format : formatCount)(figure));
}

/** @param {Node} list @param {import("./costs.js").Change} change */
function addChange(list, {presence, before, after}) {
    const {format, isSampled} = shown.costs;
    addFigure(list, "Self before", presence === "new" ? "–" : format(before.self));
    const difference = after.self - before.self;
    addFigure(list, "Self change", formatChange(difference, format), trendOf(difference));
    addFigure(list, `${isSampled ? "Samples" : "Calls"} before`, formatCount(before.count));
}

/** @param {number} label */
function explainAbsence(label) {
    const {
        costs: {facts},
        before,
        range,
    } = shown;
    if (before?.rows.has(label)) return "This label occurs only in the run before.";
    if (facts.source === "functions" && labels[label] === "[merged stacks]")
        return "The table has this cost in the rows of the functions that ran.";
    if (facts.omittedRows) return "This label has no cost here, or is too small for the table.";
    return `This label is not among the ${facts.source}${range ? " of the range" : ""}.`;
}

/** @param {number} label */
function drawFigures(label) {
    const panel = emptied("figures");
    if (label < 0) {
        add(panel, "p", "quiet", "There is no label to show.");
        return;
    }
    const heading = Object.assign(addName(panel, "h2", label), {tabIndex: -1});
    if (heading.textContent !== labels[label]) {
        const box = add(panel, "details", "quiet");
        add(box, "summary", "", "Full name");
        add(box, "code", "", labels[label]);
    }
    const list = add(panel, "dl");
    const {costs, before} = shown;
    const row = costs.rows.get(label);
    if (row) addCosts(list, row);
    if (before && (row || before.rows.has(label))) addChange(list, changeOf(label, before, costs));
    if (!row) add(panel, "p", "quiet", explainAbsence(label));
}

/** @param {number} label @param {"callers"|"callees"} side */
function listCalls(label, side) {
    const {costs, before} = shown;
    const calls = costs.neighbours(label, side);
    if (!before?.hasStacks) return calls.map((call) => ({...call, change: NaN}));
    const earlier = new Map(before.neighbours(label, side).map((call) => [call.label, call.cost]));
    const present = new Set(calls.map((call) => call.label));
    const gone = [...earlier.keys()].filter((other) => !present.has(other));
    // A pair that a list has left out is not known to be new or gone.
    return [
        ...calls,
        ...(costs.facts.omittedCalls ? [] : gone).map((other) => ({
            label: other,
            count: 0,
            cost: 0,
        })),
    ]
        .map((call) => ({
            ...call,
            change: call.cost - (earlier.get(call.label) ?? (before.facts.omittedCalls ? NaN : 0)),
        }))
        .sort((left, right) => Math.abs(right.change || 0) - Math.abs(left.change || 0));
}

/** @param {Node} panel @param {number} own @param {"callers"|"callees"} side */
function addCalls(panel, own, side) {
    const {format, isSampled, facts} = shown.costs;
    const calls = listCalls(own, side);
    const most = calls.reduce((cost, call) => Math.max(cost, call.cost), 0);
    const columns =
        (isSampled ? "samples" : "calls") + (shown.before?.hasStacks ? ", cost, change" : ", cost");
    add(
        add(panel, "h3", "", side === "callers" ? "Callers" : "Callees"),
        "span",
        "",
        calls.length ? columns : "none",
    );
    const list = Object.assign(add(panel, "div"), {id: side});
    /** @param {typeof calls[number]} call */
    const addCall = ({label, count, cost, change}) => {
        const button = add(list, "button", "call");
        if (label < 0) add(button, "span", "name", "(top level)");
        else addName(button, "span", label, 36);
        const times = formatCount(count) + (isSampled ? "" : "×");
        add(button, "span", "quiet", count || facts.source !== "functions" ? times : "");
        add(button, "span", "cost", format(cost));
        if (!isNaN(change))
            add(button, "span", `cost ${trendOf(change)}`, formatChange(change, format));
        button.style.setProperty("--share", formatShare(cost, most));
        button.disabled = label < 0;
        button.onclick = () => {
            select(label);
            byId("figures").querySelector("h2")?.focus();
        };
        return button;
    };
    /** @param {number} size */
    const addPage = (size) => {
        const buttons = calls.slice(list.children.length, list.children.length + size).map(addCall);
        const rest = calls.length - list.children.length;
        if (!rest) return buttons;
        const more = add(list, "button", "", `Show more (${formatCount(rest)} to go)`);
        more.onclick = () => {
            more.remove();
            addPage(200)[0].focus();
        };
        return buttons;
    };
    addPage(5);
}

/** @param {number} label */
function drawNeighbours(label) {
    const panel = emptied("neighbours");
    if (label < 0) return;
    addCalls(panel, label, "callers");
    addCalls(panel, label, "callees");
    const {omittedCalls} = shown.costs.facts;
    if (omittedCalls) {
        add(
            panel,
            "p",
            "quiet",
            "These lists may be short: the page leaves out the run's " +
                `${countOf(omittedCalls, "cheapest pair")} of caller and callee.`,
        );
    }
}

/** @param {number} label */
function drawSlowest(label) {
    const panel = emptied("slowest");
    const timeline = overviewOf(shownRun());
    const calls = timeline?.slowest.get(label);
    if (!timeline || !calls) return;
    const {lanes} = timeline.part;
    const isPartial = lanes.some((lane) => lane.overwritten.length || lane.detailEnd);
    add(
        add(panel, "h3", "", "Slowest calls"),
        "span",
        "",
        isPartial ? "of those that were kept" : "of the whole run",
    );
    for (const [start, duration, process, thread, flags, text] of calls) {
        const lane = timeline.lanes.get(keyOf(process, thread));
        const link = add(panel, "a", "call");
        add(link, "span", "name", text || lane?.title).title = text;
        add(
            link,
            "span",
            "quiet",
            (flags & UNFINISHED ? "unfinished, " : "") +
                (flags & ESTIMATED ? "estimated, " : "") +
                `at ${timeline.formatMoment(start, Math.min(duration, start / 100))}`,
        );
        add(link, "span", "cost", timeline.formatLength(duration));
        link.style.setProperty("--share", formatShare(duration, calls[0][1]));
        const margin = Math.max(duration / 4, 5);
        const place = () => ({
            label: labels[label],
            lanes: lane?.key ?? view.lanes,
            window: spanText({from: Math.max(start - margin, 0), to: start + duration + margin}),
        });
        link.href = linkTo(place());
        link.onfocus = link.onpointerenter = () => link.setAttribute("href", linkTo(place()));
        link.onclick = (event) => {
            if (event.ctrlKey || event.metaKey || event.shiftKey) return;
            event.preventDefault();
            update(place());
            announce(["lanes"]); // which scrolls to the call, also in a thread that was open
            byId("timeline-card").scrollIntoView({block: "nearest"});
        };
    }
}

export function startDetails() {
    watch(["costs", "label"], () => {
        const label = labelInDetail();
        drawFigures(label);
        drawSlowest(label);
        drawNeighbours(label);
    });
}

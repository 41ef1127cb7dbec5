// The selected label: its figures, its callers and its callees.
/* global data, rowOf, changeOf, state, select, onChange, byId, add, addName, addFigure, trendOf,
   countOf, formatCount, formatCost, formatShare, formatChange */
/* exported startDetails */
"use strict";

/** @param {Node} list @param {Row} row */
function addCosts(list, row) {
    addFigure(list, `Self · ${formatShare(row.self)}`, formatCost(row.self));
    addFigure(list, `Total · ${formatShare(row.total)}`, formatCost(row.total));
    if (data.isSampled) {
        addFigure(list, "Self samples", formatCount(row.count));
        addFigure(list, "Total samples", formatCount(row.samples));
        return;
    }
    if (row.count || !data.isCounted) addFigure(list, "Calls", formatCount(row.count));
    if (data.isCounted) return;
    for (const [heading, cost] of [["Min", row.min], ["Mean", row.mean], ["Max", row.max]])
        if (row.count) addFigure(list, heading, formatCost(cost));
    const doubt = row.count > data.exactPercentileLimit ? "≈ " : "";
    for (const key of ["p50", "p90", "p99"])
        if (row.count > 1) addFigure(list, key, doubt + formatCost(row[key]));
    if (row.unfinished) addFigure(list, "Unfinished", formatCount(row.unfinished), "worse");
    data.extras.forEach(({heading, isCost}, index) => {
        const figure = row.extras[index];
        if (figure) addFigure(list, heading, (isCost ? formatCost : formatCount)(figure));
    });
}

/** @param {Node} list @param {Change} change */
function addChange(list, {presence, before, after}) {
    const difference = after.self - before.self;
    addFigure(list, "Self before", presence === "new" ? "–" : formatCost(before.self));
    addFigure(list, "Self change", formatChange(difference), trendOf(difference));
    addFigure(list, `${data.isSampled ? "Self samples" : "Calls"} before`,
        formatCount(before.count));
}

/**
 * @param {Node} panel
 * @param {string} heading
 * @param {{label: number, count: number, cost: number}[]} calls Costliest first.
 */
function addCalls(panel, heading, calls) {
    const title = add(panel, "h3", "", heading);
    const list = Object.assign(add(panel, "div"), {id: heading.toLowerCase()});
    const addCall = ({label, count, cost}) => {
        const button = add(list, "button", "call");
        if (label < 0) add(button, "span", "name", "(top level)");
        else addName(button, "span", label);
        const times = formatCount(count) + (data.isSampled ? "" : "×");
        add(button, "span", "quiet", count || !data.isCounted ? times : "");
        add(button, "span", "cost", formatCost(cost));
        button.style.setProperty("--share", formatShare(cost, calls[0].cost));
        button.disabled = label < 0;
        button.onclick = () => {
            select(label);
            panel.querySelector("h2").focus({preventScroll: true});
        };
        return button;
    };
    const addPage = (size) => {
        const first = list.children.length;
        const buttons = calls.slice(first, first + size).map(addCall);
        const rest = calls.length - list.children.length;
        if (!rest) return buttons;
        const more = add(list, "button", "", `Show more (${formatCount(rest)} to go)`);
        more.onclick = () => {
            more.remove();
            addPage(200)[0].focus();
        };
        return buttons;
    };
    const counted = data.isSampled ? "samples" : "calls";
    add(title, "span", "", calls.length ? `${counted} and their cost` : "none");
    addPage(6);
}

function drawDetails() {
    const panel = byId("details");
    const label = state.selected;
    panel.textContent = "";
    if (label < 0) {
        add(panel, "p", "quiet", "There is no label to show.");
        return;
    }
    addName(panel, "h2", label).tabIndex = -1;
    const list = add(panel, "dl");
    const change = changeOf.get(label);
    if (rowOf.has(label)) addCosts(list, rowOf.get(label));
    if (change) addChange(list, change);
    if (change && change.presence === "gone") {
        add(panel, "h3", "", "This label occurs only in the run before.");
        return;
    }
    if (!rowOf.has(label)) {
        add(panel, "h3", "", data.isCounted && data.labels[label] === "[merged stacks]"
            ? "The table has this cost in the rows of the functions that ran."
            : "This label is too small for the report's table.");
    }

    const neighbours = (own, other) => data.calls.filter((call) => call[own] === label)
        .map((call) => ({label: call[other], count: call[2], cost: call[3]}));
    addCalls(panel, "Callers", neighbours(1, 0));
    addCalls(panel, "Callees", neighbours(0, 1));
    if (data.omittedCalls) {
        add(panel, "h3", "", "These lists may be short: the report leaves out the run's " +
            `${countOf(data.omittedCalls, "cheapest pair")} of caller and callee.`);
    }
}

function startDetails() {
    onChange("selection", drawDetails);
}

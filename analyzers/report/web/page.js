// The page around the views: totals, warnings, other events and the search. It starts the rest.
/* global data, state, select, setMatcher, byId, add, addFigure, trendOf, hideTooltip, countOf,
   formatCount, formatTime, formatCost, formatShare, formatChange, formatRelativeChange,
   startTable, startDetails, startFlameGraph, startThreads */
"use strict";

function drawTotals() {
    const {run, before} = data;
    const list = byId("totals");
    const source = before ? `${before.name} → ${run.name}` : run.name;
    byId("source").textContent = `${source} · ${run.counter}` +
        (run.isTime ? "" : ` · costs are in ${run.unit}`);
    if (before) {
        const change = run.total - before.total;
        addFigure(list, "Before", formatCost(before.total));
        addFigure(list, "After", formatCost(run.total));
        addFigure(list, "Change", formatChange(change), trendOf(change));
        addFigure(list, "Relative", formatRelativeChange(before.total, run.total), trendOf(change));
        if (before.margin) addFigure(list, "Margin before", before.margin);
        if (run.margin) addFigure(list, "Margin after", run.margin);
        return;
    }
    addFigure(list, "Total of all threads", formatCost(run.total));
    if (data.isOnClock) addFigure(list, "Elapsed", formatTime(data.span));
    if (data.isSampled) addFigure(list, "Samples", formatCount(data.samples));
    else if (!data.isCounted) addFigure(list, "Between intervals", formatCost(data.gaps));
    if (run.margin) addFigure(list, "Margin of a share", run.margin);
    if (run.processes > 1) addFigure(list, "Processes", formatCount(run.processes));
    addFigure(list, "Threads", formatCount(data.threads));
    addFigure(list, "Labels", formatCount(data.rows.length + data.omittedRows));
}

/** @param {string} headline @param {string} text @param {string} [className] */
function addAlert(headline, text, className = "") {
    const alert = add(byId("alerts"), "div", `alert ${className}`);
    alert.setAttribute("role", "alert");
    add(alert, "b", "", headline);
    alert.append(` ${text}`);
    return alert;
}

/** @param {Run} run @param {string} prefix Says which run it is, where there are two. */
function warnOf(run, prefix) {
    if (run.failure) {
        addAlert(`${prefix}The recorded command ${run.failure}.`,
            "The figures may not cover all of its usual work.");
    }
    if (run.invalid)
        addAlert(`${prefix}The counter failed.`, "The costs are invalid: do not rely on them.");
    if (run.incomplete)
        addAlert(`${prefix}The recording is incomplete.`, "The figures cover only what was saved.");
    if (run.lost) {
        addAlert(`${prefix}The recorder lost ${countOf(run.lost, "event")}.`,
            data.isSampled || data.isCounted ? "They are in no figure."
                : "They are in no count, and their cost falls to their callers or between " +
                    "intervals.");
    }
    if (run.limits) addAlert(`${prefix}The figures have limits.`, run.limits, "caution");
    if (run.total > Number.MAX_SAFE_INTEGER)
        addAlert(`${prefix}Figures of 16 digits or more are rounded.`, "", "caution");
    if (!run.warnings.length) return;
    const count = countOf(run.warnings.length + run.omittedWarnings, "warning");
    const list = add(addAlert(`${prefix}${count} from reading`, "", "caution"), "ul");
    run.warnings.forEach((warning) => add(list, "li", "", warning));
    if (run.omittedWarnings) add(list, "li", "", `and ${formatCount(run.omittedWarnings)} more`);
}

function drawAlerts() {
    if (data.before) warnOf(data.before, "Before: ");
    warnOf(data.run, data.before ? "After: " : "");
    if (data.waiting) addAlert("Waits are not in these figures.", data.waiting, "caution");
    if (data.unfinished) {
        addAlert(`${countOf(data.unfinished, "interval")} never ended.`,
            "Such an interval counts up to the last time known.", "caution");
    }
    if (data.shortenedTexts) {
        addAlert(`${countOf(data.shortenedTexts, "very long name")} lost the middle.`,
            "mmprof summarize --format json has labels in full.", "caution");
    }
}

/** @param {Series} series */
function drawSeries({heading, rows, omitted}) {
    const card = add(byId("series"), "section");
    add(add(card, "div", "heading"), "h2", "", heading);
    const table = add(add(card, "div", "scroller"), "table");
    const head = add(add(table, "thead"), "tr");
    Object.keys(rows[0]).forEach((column) => add(head, "th", "", column));
    const body = add(table, "tbody");
    for (const [label, ...figures] of rows.map(Object.values)) {
        const line = add(body, "tr");
        add(line, "td", "name", label).title = label;
        figures.forEach((figure) => add(line, "td", "", figure));
    }
    if (omitted) add(card, "p", "note", `Left out: ${countOf(omitted, "more label")}.`);
}

/**
 * Case is ignored. Text that occurs in no label is tried as a regular expression.
 * @param {string} query
 * @returns {(label: string) => boolean}
 */
function parseQuery(query) {
    const quoted = new RegExp(query.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&"), "i");
    let pattern = quoted;
    try {
        if (!data.labels.some((label) => quoted.test(label))) pattern = new RegExp(query, "i");
    } catch {
        // A half-typed expression matches nothing, like the text itself.
    }
    return (label) => pattern.test(label);
}

function search() {
    const query = byId("search").value;
    setMatcher(query ? parseQuery(query) : null);
    const rows = query ? data.rows.filter((row) => state.matches[row.label]) : [];
    const self = rows.reduce((sum, row) => sum + row.self, 0);
    const among = (data.omittedRows ? " of those in this report" : "") +
        (data.before ? " in the run after" : "");
    byId("matched").textContent = query &&
        `${countOf(rows.length, "label")}${among}, with ${formatShare(self)} as self cost`;
}

function start() {
    const selectFirst = () => select(((data.changes || data.rows)[0] || {label: -1}).label, false);
    drawTotals();
    drawAlerts();
    data.series.forEach(drawSeries);
    startTable();
    startDetails();
    startThreads();
    selectFirst();
    const resetZoom = startFlameGraph();

    const field = byId("search");
    field.addEventListener("input", search);
    addEventListener("keydown", (event) => {
        if (event.key === "/" && event.target !== field) {
            event.preventDefault();
            field.focus();
            field.select();
        } else if (event.key === "Escape") {
            if (field.value) {
                field.value = "";
                search();
            }
            select(state.selected, false);
            resetZoom();
            hideTooltip();
        }
    });
}

start();

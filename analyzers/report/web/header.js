// What stands around the views: the totals, the alerts, and the tables of other events.
import {add, addFigure, byId, emptied, trendOf} from "./elements.js";
import {countOf, formatChange, formatCount, formatRelativeChange, formatTime} from "./format.js";
import {overviewOf} from "./lanes.js";
import {page} from "./payload.js";
import {defaultCosts, shown, shownRun, watch} from "./state.js";

/** @typedef {import("./payload.js").CostFacts} CostFacts */

function drawSubject() {
    const {facts} = shown.costs;
    const runs = shown.before ? page.runs : [page.runs[shownRun()]];
    const {threads} = page;
    byId("subject").textContent = [
        runs.map((run) => run.name).join(" → "),
        facts.counter,
        !facts.isTime && `costs are in ${facts.unit}`,
        threads.length && `only the threads that match ${threads.join(" or ")}`,
        page.range && `only ${page.range}`,
    ]
        .filter(Boolean)
        .join(" · ");
}

function drawTotals() {
    const {
        costs: {facts, format},
        before,
        range,
    } = shown;
    const list = emptied("totals");
    if (before) {
        const [old, change] = [before.facts, facts.total - before.facts.total];
        addFigure(list, "Before", format(old.total));
        addFigure(list, "After", format(facts.total));
        addFigure(list, "Change", formatChange(change, format), trendOf(change));
        addFigure(list, "Relative", formatRelativeChange(old.total, facts.total), trendOf(change));
        if (old.margin) addFigure(list, "Margin before", old.margin);
        if (facts.margin) addFigure(list, "Margin after", facts.margin);
        return;
    }
    const timeline = overviewOf(shownRun());
    const span = range ?? (timeline?.part.isClock && timeline.lanes.size ? timeline.extent : null);
    addFigure(list, range ? "Total in the range" : "Total", format(facts.total));
    if (span) addFigure(list, range ? "Range" : "Elapsed", formatTime(span.to - span.from));
    if (facts.source === "samples") addFigure(list, "Samples", formatCount(facts.samples));
    if (facts.source === "intervals") addFigure(list, "Between intervals", format(facts.gaps));
    if (facts.margin) addFigure(list, "Margin of a share", facts.margin);
    if (range) return;
    if (facts.processes > 1) addFigure(list, "Processes", formatCount(facts.processes));
    addFigure(list, "Threads", formatCount(facts.threads));
}

/** @param {string} headline @param {string} text @param {string} [className] */
function addAlert(headline, text, className = "") {
    const alert = add(byId("alerts"), "div", `alert ${className}`);
    add(alert, "b", "", headline);
    alert.append(` ${text}`);
    return alert;
}

/**
 * The limits change with the range, so they stand below the timeline, which then stays in its
 * place.
 * @param {string} text
 */
function addLimit(text) {
    add(byId("limits"), "p", "", text);
}

/** @param {CostFacts} facts @param {number} run @param {string} prefix Says which run it is. */
function warnOf(facts, run, prefix) {
    const {failure} = page.runs[run];
    const whole = shown.range ? defaultCosts[run].facts : facts;
    if (failure) {
        addAlert(
            `${prefix}The recorded command ${failure}.`,
            "The figures may not cover all of its usual work.",
        );
    }
    if (facts.invalid)
        addAlert(`${prefix}The counter failed.`, "The costs are invalid: do not rely on them.");
    if (facts.incomplete)
        addAlert(`${prefix}The recording is incomplete.`, "The figures cover only what was saved.");
    if (facts.lost) {
        addAlert(
            `${prefix}The recorder lost ${countOf(facts.lost, "event")}.`,
            facts.source !== "intervals"
                ? "They are in no figure."
                : "They are in no count, and their cost falls to their callers or between " +
                      "intervals.",
        );
    }
    // A program that calls exit() leaves its open calls unfinished, which is no cause for alarm.
    if (whole.unfinished && (failure || facts.incomplete)) {
        addAlert(
            `${prefix}${countOf(whole.unfinished, "interval")} never ended.`,
            "Such an interval counts up to the last time known.",
            "caution",
        );
    }
    if (facts.total > Number.MAX_SAFE_INTEGER)
        addLimit(`${prefix}Figures of 16 digits or more are rounded.`);
    if (facts.limits) addLimit(prefix + facts.limits);
    if (facts.lacksUntimedCosts)
        addLimit(
            `${prefix}The range leaves out the costs that have no time, so totals are too low.`,
        );
    if (!whole.warnings.length) return;
    const count = countOf(whole.warnings.length + whole.omittedWarnings, "warning");
    const list = add(addAlert(`${prefix}${count} from reading`, "", "caution"), "ul");
    whole.warnings.forEach((warning) => add(list, "li", "", warning));
    if (whole.omittedWarnings)
        add(list, "li", "", `and ${formatCount(whole.omittedWarnings)} more`);
}

function drawAlerts() {
    const {
        costs: {facts},
        before,
    } = shown;
    emptied("alerts");
    emptied("limits");
    if (before) warnOf(before.facts, 0, "Before: ");
    warnOf(facts, shownRun(), before ? "After: " : "");
    if (facts.waiting) addLimit(facts.waiting.replace("--wall", "Wall"));
}

/** @param {CostFacts["series"][number]} series */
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

export function startHeader() {
    watch(["costs"], () => {
        drawSubject();
        drawTotals();
        drawAlerts();
        emptied("series");
        shown.costs.facts.series.forEach(drawSeries);
    });
}

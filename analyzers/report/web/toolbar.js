// What chooses the figures: the run, the mode, the range and the search.
import {byId, hideTooltip, makeSwitch, onKeys} from "./elements.js";
import {countOf, formatExactTime, parseTime} from "./format.js";
import {overviewOf} from "./lanes.js";
import {chosenMode, chosenRange, findRangeObstacle} from "./loader.js";
import {page} from "./payload.js";
import {
    defaultCosts,
    shown,
    shownRun,
    showsChanges,
    spanText,
    update,
    view,
    watch,
} from "./state.js";

/** @type {[string, string][]} */
export const MODE_NAMES = [
    ["cpu", "CPU"],
    ["wall", "Wall"],
    ["intervals", "Intervals"],
    ["functions", "Functions"],
];

/** @param {string} id */
function fieldOf(id) {
    return /** @type {HTMLInputElement} */ (byId(id));
}

function startSwitches() {
    /** @type {[string, string][]} */
    const runs = [
        ["", "Changes"],
        ["before", "Before"],
        ["after", "After"],
    ];
    const showRun = makeSwitch(
        "runs",
        runs.filter(
            ([run]) => page.runs.length > 1 && (run !== "before" || defaultCosts[0].hasStacks),
        ),
        (run) => update({run, window: "", lanes: "", sort: ""}),
    );
    const showMode = makeSwitch(
        "modes",
        MODE_NAMES.filter(([mode]) => page.modes[mode]),
        (mode) => update({mode: mode === page.mode ? "" : mode}),
    );
    watch(["run", "mode"], () => {
        showRun(showsChanges() ? "" : ["before", "after"][shownRun()]);
        showMode(chosenMode());
    });
}

function startRange() {
    const [from, to] = [fieldOf("from"), fieldOf("to")];
    const take = () => {
        const end = Math.ceil(overviewOf(shownRun())?.extent.to ?? 0) + 1;
        const range = {
            from: parseTime(from.value || "0"),
            to: to.value ? parseTime(to.value) : end,
        };
        to.setCustomValidity(
            range.from < range.to
                ? ""
                : "A range takes two times such as 1.5ms, of which the first is earlier.",
        );
        if (to.reportValidity()) update({range: from.value || to.value ? spanText(range) : ""});
    };
    for (const field of [from, to]) {
        field.addEventListener("input", () => to.setCustomValidity(""));
        onKeys(field, {Enter: take});
    }
    byId("whole").onclick = () => update({range: ""});
    watch(["run", "mode", "range"], () => {
        const range = chosenRange();
        byId("range").hidden = Boolean(findRangeObstacle());
        byId("whole").hidden = !range;
        from.value = range ? formatExactTime(range.from) : "";
        to.value = range ? formatExactTime(range.to) : "";
    });
}

function describeMatches() {
    const {costs, matches, before} = shown;
    if (!matches) return "";
    const rows = [...costs.rows.values()].filter((row) => matches[row.label]);
    const self = costs.share(rows.reduce((sum, row) => sum + row.self, 0));
    const total = costs.share(costs.cover(matches)[0]);
    return (
        countOf(rows.length, "label") +
        (costs.facts.omittedRows ? " of those in the table" : "") +
        `${before ? " in the run after" : ""}: ${self} self, ` +
        `${costs.facts.omittedFrames ? "at least " : ""}${total} total`
    );
}

/** Esc lets go of the marks first, and then of the time. */
function reset() {
    hideTooltip();
    if (document.activeElement instanceof HTMLInputElement) document.activeElement.blur();
    update(
        view.search || view.label || view.zoom
            ? {search: "", label: "", zoom: ""}
            : {range: "", window: ""},
    );
}

/** @param {() => void} enterTable Selects the first row that matches. */
export function startToolbar(enterTable) {
    startSwitches();
    startRange();
    const field = fieldOf("search");
    field.addEventListener("input", () => update({search: field.value}, "search"));
    onKeys(field, {Enter: enterTable, ArrowDown: enterTable});
    watch(["search", "costs"], () => {
        field.value = view.search;
        byId("matched").textContent = describeMatches();
    });
    addEventListener("keydown", (event) => {
        if (event.key === "/" && !(event.target instanceof HTMLInputElement)) {
            event.preventDefault();
            field.focus();
            field.select();
        } else if (event.key === "Escape") {
            event.preventDefault();
            reset();
        }
    });
}

// Finds the costs that the view asks for: in the page, in its slices, or from the server.
import {readCosts} from "./costs.js";
import {byId} from "./elements.js";
import {page, pageTree} from "./payload.js";
import {ask, isServed, oneAtATime, showProblem} from "./server.js";
import {narrowCosts, snapRange} from "./slices.js";
import {
    announce,
    defaultCosts,
    parseSpan,
    shown,
    shownRun,
    showsChanges,
    view,
    watch,
} from "./state.js";

/**
 * @typedef {import("./costs.js").Costs} Costs
 * @typedef {import("./state.js").Span} Span
 */

/** By mode: the costs of each whole run. */
const wholeCosts = new Map([[page.mode, defaultCosts]]);

export function chosenMode() {
    return Object.keys(page.modes).includes(view.mode) ? view.mode : page.mode;
}

function runsInView() {
    return showsChanges() ? [0, 1] : [shownRun()];
}

/** Why the figures cannot be narrowed to a range, or "". */
export function findRangeObstacle() {
    if (!runsInView().every((run) => page.runs[run].timeline?.isClock))
        return "A range needs times on a clock" + (showsChanges() ? ", in both runs." : ".");
    const {slices = []} = page.modes[chosenMode()];
    return isServed || runsInView().every((run) => slices[run])
        ? ""
        : "A saved page cannot narrow these costs to a range; mmprof view can.";
}

/** The view's range, moved to where its figures are exact. */
export function chosenRange() {
    const range = findRangeObstacle() ? null : parseSpan(view.range);
    const {slices = []} = page.modes[chosenMode()];
    return (
        range &&
        snapRange(
            range,
            runsInView().map((run) => slices[run]?.width ?? 0),
        )
    );
}

/** @param {string} mode @param {?Span} range @returns {Promise<Costs[]>} */
async function askForCosts(mode, range) {
    const {answer, tree} = await ask("costs", {mode, ...range});
    return /** @type {import("./payload.js").CostsPart[]} */ (answer.costs).map((part) =>
        readCosts(part, tree),
    );
}

/** @param {string} mode @param {?Span} range */
function findInPage(mode, range) {
    const {costs: parts, slices = []} = page.modes[mode];
    if (parts && !wholeCosts.has(mode))
        wholeCosts.set(
            mode,
            parts.map((part) => readCosts(part, pageTree)),
        );
    if (!range) return wholeCosts.get(mode);
    return isServed
        ? undefined
        : wholeCosts.get(mode)?.map((whole, run) => {
            const part = slices[run];
            return part ? narrowCosts(whole, part, range) : whole;
        });
}

async function load() {
    const [mode, range] = [chosenMode(), chosenRange()];
    const [run, hasBefore] = [shownRun(), showsChanges()];
    const costs = findInPage(mode, range) ?? (await askForCosts(mode, range));
    if (!range) wholeCosts.set(mode, costs);
    Object.assign(shown, {costs: costs[run], before: hasBefore ? costs[0] : null, mode, range});
    showProblem("");
    announce(["costs"]);
}

export function startLoading() {
    const parts = ["totals", "flame-card", "table-card", "figures", "neighbours"].map(byId);
    watch(["run", "mode", "range"], oneAtATime(parts, load));
}

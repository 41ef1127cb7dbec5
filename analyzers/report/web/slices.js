// Works out the costs of a range of time in a saved page, as --from and --to do.
import {Costs} from "./costs.js";

/** @typedef {import("./state.js").Span} Span */

/**
 * The nearest range whose figures all the slices can give exactly.
 * @param {Span} range
 * @param {number[]} widths
 * @returns {Span}
 */
export function snapRange({from, to}, widths) {
    /** @type {(left: number, right: number) => number} */
    const divisor = (left, right) => (right ? divisor(right, left % right) : left);
    const step = widths.reduce(
        (common, width) => (width ? (common / divisor(common, width)) * width : common),
        1,
    );
    const start = Math.round(from / step) * step;
    return {from: start, to: Math.max(Math.round(to / step) * step, start + step)};
}

/**
 * Adds one thread's records.
 * @param {Costs} costs
 * @param {number[]} records
 * @param {Span} range
 * @returns {number} The sum of the squares of the samples' weights.
 */
function addRecords(costs, records, {from, to}) {
    const {tree, selves, ownCounts} = costs;
    let [squares, start, first, last, program] = [0, 0, Infinity, 0, 0];
    for (let at = 0; at < records.length; at += 5) {
        start += records[at + 1];
        const [stack, length, count] = [records[at], records[at + 2], records[at + 4]];
        const overlap = Math.min(start + length, to) - Math.max(start, from);
        if (length ? overlap <= 0 : start < from || start >= to) continue;
        const cost = length && overlap < length ? overlap : records[at + 3];
        ownCounts[stack] += count;
        if (costs.isSampled) {
            selves[stack] += cost;
            squares += count && (cost * cost) / count;
            continue;
        }
        const parent = tree.parents[stack];
        if (parent) {
            selves[stack] += cost;
            selves[parent] -= cost;
        }
        if (tree.isCode(parent)) continue;
        program = parent || stack;
        first = Math.min(first, Math.max(start, from));
        last = Math.max(last, Math.min(start + length, to));
    }
    if (program) selves[program] += last - first; // which leaves the gaps between its intervals
    return squares;
}

/**
 * A label's total counts once where it nests in itself.
 * @param {Costs} costs
 */
function addRows(costs) {
    const {tree, rows} = costs;
    /** @type {Map<number, number>} */
    const depths = new Map();
    tree.descend((stack, step) => {
        if (!costs.totals[stack] && !costs.counts[stack]) return;
        const label = tree.labels[stack];
        const depth = depths.get(label) ?? 0;
        depths.set(label, depth + step);
        if (step < 0) return;
        const row = rows.get(label) ?? {label, count: 0, self: 0, total: 0};
        rows.set(label, row);
        row.count += costs.ownCounts[stack];
        row.self += costs.selves[stack];
        if (!depth) row.total += costs.totals[stack];
        if (!depth && costs.isSampled) row.samples = (row.samples ?? 0) + costs.counts[stack];
    });
}

/**
 * @param {Costs} whole
 * @param {import("./payload.js").SlicesPart} slices
 * @param {Span} range From snapRange().
 */
export function narrowCosts(whole, slices, range) {
    const facts = {...whole.facts, waiting: "", series: [], omittedRows: 0, omittedSelf: 0};
    const costs = new Costs(facts, whole.tree);
    const squares = slices.threads.reduce(
        (sum, records) => sum + addRecords(costs, records, range),
        0,
    );
    costs.addUp();
    addRows(costs);
    facts.total = costs.totals[0];
    facts.samples = costs.counts[0];
    facts.gaps = whole.tree.childrenOf(0).reduce((sum, program) => sum + costs.selves[program], 0);
    facts.limits = facts.limits && `In the whole run: ${facts.limits}`;
    facts.lacksUntimedCosts = slices.lacksUntimedCosts;
    // As data_quality.c has it: 19 times in 20, for a label with half of the samples.
    const points = (100 * 0.98 * Math.sqrt(squares)) / facts.total;
    facts.margin =
        facts.margin && squares
            ? `±${Math.max(points, 0.01).toFixed(points < 1 ? 2 : 1)} points`
            : "";
    return costs;
}

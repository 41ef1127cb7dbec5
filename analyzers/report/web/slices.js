// Works out the costs of a range of time in a saved page, as --from and --to do.
import {Costs} from "./costs.js";

/**
 * @typedef {import("./state.js").Span} Span
 * @typedef {import("./payload.js").SlicesPart["threads"][number]} ThreadPart
 */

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
 * Calls `take` for each of a thread's records that reach into a range.
 * @param {ThreadPart} thread
 * @param {Span} range
 * @param {(at: number, start: number, cost: number, isCut: boolean) => void} take `cost` is that
 *     of the part inside.
 */
function visitRecords({records, hooks}, {from, to}, take) {
    for (let at = 0, start = 0; at < records.length; at += hooks ? 8 : 5) {
        start += records[at + 1];
        const length = records[at + 2];
        const overlap = Math.min(start + length, to) - Math.max(start, from);
        if (length ? overlap <= 0 : start < from || start >= to) continue;
        const isCut = length > 0 && overlap < length;
        take(at, start, isCut ? overlap : records[at + 3], isCut);
    }
}

/**
 * Adds one thread's records.
 * @param {Costs} costs
 * @param {ThreadPart} thread
 * @param {Span} range
 * @returns {number} The sum of the squares of the samples' weights.
 */
function addRecords(costs, thread, range) {
    const {tree, selves, ownCounts} = costs;
    const {records} = thread;
    let [squares, first, last, program] = [0, Infinity, 0, 0];
    visitRecords(thread, range, (at, start, cost) => {
        const [stack, length, count] = [records[at], records[at + 2], records[at + 4]];
        ownCounts[stack] += count;
        if (costs.isSampled) {
            selves[stack] += cost;
            squares += count && (cost * cost) / count;
            return;
        }
        const parent = tree.parents[stack];
        if (parent) {
            selves[stack] += cost;
            selves[parent] -= cost;
        }
        if (tree.isCode(parent)) return;
        program = parent || stack;
        first = Math.min(first, Math.max(start, range.from));
        last = Math.max(last, Math.min(start + length, range.to));
    });
    if (program) selves[program] += last - first; // which leaves the gaps between its intervals
    return squares;
}

/**
 * Moves what the hooks took of one thread's calls to their own row. The calls that an edge of the
 * range cuts have those children of their stack that its whole calls do not have.
 * @param {Costs} costs
 * @param {ThreadPart} thread
 * @param {Span} range
 */
function takeOutHooks({tree, selves}, thread, range) {
    const {records, hooks} = thread;
    if (!hooks) return;
    const [inside, outside, row] = hooks;
    /** @type {Map<number, {self: number, picoseconds: number}>} */
    const cuts = new Map();
    /** @param {number} stack @param {number} self @param {number} picoseconds */
    const addToCut = (stack, self, picoseconds) => {
        const cut = cuts.get(stack) ?? {self: 0, picoseconds: 0};
        cuts.set(stack, cut);
        cut.self += self;
        cut.picoseconds += picoseconds;
    };
    /** @param {number} stack @param {number} overhead */
    const move = (stack, overhead) => {
        selves[stack] -= overhead;
        selves[row] += overhead;
    };
    visitRecords(thread, range, (at, _, cost, isCut) => {
        const [stack, count] = [records[at], records[at + 4]];
        addToCut(tree.parents[stack], -cost, count * outside);
        if (isCut) {
            addToCut(stack, cost, count * inside);
        } else {
            addToCut(stack, cost - records[at + 5], -records[at + 7] * outside);
            move(stack, records[at + 6]);
        }
    });
    for (const [stack, {self, picoseconds}] of cuts)
        if (tree.isCode(stack))
            move(stack, Math.max(Math.min(Math.floor(picoseconds / 1000), self), 0));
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
        (sum, thread) => sum + addRecords(costs, thread, range),
        0,
    );
    for (const thread of slices.threads) takeOutHooks(costs, thread, range);
    costs.addUp();
    addRows(costs);
    facts.total = costs.totals[0];
    facts.samples = costs.counts[0];
    facts.gaps = whole.tree.childrenOf(0).reduce((sum, program) => sum + costs.selves[program], 0);
    facts.limits = facts.limits && `In the whole run: ${facts.limits}`;
    if (range.to > (slices.completeUntil ?? Infinity))
        facts.limits += " This range has only the events that were kept.";
    facts.lacksUntimedCosts = slices.lacksUntimedCosts;
    // As data_quality.c has it: 19 times in 20, for a label with half of the samples.
    const points = (100 * 0.98 * Math.sqrt(squares)) / facts.total;
    facts.margin =
        facts.margin && squares
            ? `±${Math.max(points, 0.01).toFixed(points < 1 ? 2 : 1)} points`
            : "";
    return costs;
}

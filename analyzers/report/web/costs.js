// The costs of one run, in one mode and range: by label and by stack.
import {formatCount, formatShare, formatTime} from "./format.js";

/**
 * @typedef {import("./payload.js").Tree} Tree
 * @typedef {import("./payload.js").Row} Row
 * @typedef {{label: number, count: number, cost: number}} Call The top level's label is -1.
 */

export class Costs {
    /**
     * The costs are empty until rows and frames are added.
     * @param {import("./payload.js").CostFacts} facts
     * @param {Tree} tree
     */
    constructor(facts, tree) {
        this.facts = facts;
        this.tree = tree;
        this.isSampled = facts.source === "samples";
        /** A saved summary has none. */
        this.hasStacks = facts.omittedFrames !== undefined;
        /** @type {Map<number, Row>} */
        this.rows = new Map();
        // By stack. A count is of calls, or of the samples that pass through the stack.
        this.selves = new Float64Array(tree.size);
        this.totals = new Float64Array(tree.size);
        this.counts = new Float64Array(tree.size);
        this.ownCounts = new Float64Array(tree.size);
        /** The cost of the children that the page lacks. */
        this.rests = new Float64Array(tree.size);
        /**
         * Where the page lacks stacks.
         * @type {?number[]}
         */
        this.calls = null;
        /** @type {(cost: number) => string} */
        this.format = facts.isTime ? formatTime : formatCount;
    }

    /** @param {number} cost */
    share(cost) {
        return formatShare(cost, this.facts.total);
    }

    /** Works the totals and counts out from the stacks' own. */
    addUp() {
        const {parents, size} = this.tree;
        for (let stack = size - 1; stack >= 0; stack--) {
            this.totals[stack] += this.selves[stack] + this.rests[stack];
            this.counts[stack] += this.ownCounts[stack];
            if (stack) this.totals[parents[stack]] += this.totals[stack];
            if (stack && this.isSampled) this.counts[parents[stack]] += this.counts[stack];
        }
    }

    /**
     * The callers or the callees of a label, costliest first. A pair's cost counts once where the
     * pair nests in itself.
     * @param {number} label
     * @param {"callers"|"callees"} side
     * @returns {Call[]}
     */
    neighbours(label, side) {
        const {tree, calls} = this;
        /** @type {Map<number, Call & {open: number}>} */
        const found = new Map();
        /** @param {number} caller @param {number} callee */
        const find = (caller, callee) => {
            const [own, other] = side === "callers" ? [callee, caller] : [caller, callee];
            if (own !== label) return undefined;
            if (!found.has(other)) found.set(other, {label: other, count: 0, cost: 0, open: 0});
            return found.get(other);
        };
        for (let at = 0; calls && at < calls.length; at += 4) {
            const call = find(tree.labelOf[calls[at]] ?? -1, tree.labelOf[calls[at + 1]]);
            if (call) Object.assign(call, {count: calls[at + 2], cost: calls[at + 3]});
        }
        if (!calls)
            tree.descend((stack, step) => {
                const parent = tree.parents[stack];
                if (tree.labels[stack] !== label && tree.labels[parent] !== label) return;
                const call = find(
                    tree.isCode(parent) ? tree.labels[parent] : -1,
                    tree.labels[stack],
                );
                if (!call) return;
                if (step > 0 && !call.open) call.cost += this.totals[stack];
                if (step > 0 && !(call.open && this.isSampled)) call.count += this.counts[stack];
                call.open += step;
            });
        return [...found.values()]
            .filter((call) => call.cost || call.count)
            .sort((left, right) => right.cost - left.cost);
    }

    /**
     * By stack: how much of its total is spent in labels that have a flag. Programs never count.
     * @param {Uint8Array} flags
     */
    cover(flags) {
        const {tree} = this;
        const covered = new Float64Array(tree.size);
        for (let stack = tree.size - 1; stack > 0; stack--) {
            if (tree.isCode(stack) && flags[tree.labels[stack]])
                covered[stack] = this.totals[stack];
            covered[tree.parents[stack]] += covered[stack];
        }
        return covered;
    }
}

/** @param {import("./payload.js").CostsPart} part @param {Tree} tree */
export function readCosts(part, tree) {
    const costs = new Costs(part, tree);
    const {frames = [], rests = []} = part;
    for (const row of part.rows)
        costs.rows.set(tree.labelOf[row.label], {...row, label: tree.labelOf[row.label]});
    for (let at = 0; at < frames.length; at += 3) {
        costs.ownCounts[frames[at]] = frames[at + 1];
        costs.selves[frames[at]] = frames[at + 2];
    }
    for (let at = 0; at < rests.length; at += 3) {
        costs.counts[rests[at]] = rests[at + 1];
        costs.rests[rests[at]] = rests[at + 2];
    }
    costs.calls = part.calls ?? null;
    costs.addUp();
    return costs;
}

/**
 * @typedef {{count: number, self: number, total: number}} Side
 * @typedef {{label: number, presence: "both"|"new"|"gone", before: Side, after: Side}} Change
 */

/** @param {number} label @param {Costs} before @param {Costs} after @returns {Change} */
export function changeOf(label, before, after) {
    const nothing = {count: 0, self: 0, total: 0};
    const [old, now] = [before.rows.get(label), after.rows.get(label)];
    const presence = old ? "gone" : "new";
    return {
        label,
        presence: old && now ? "both" : presence,
        before: old ?? nothing,
        after: now ?? nothing,
    };
}

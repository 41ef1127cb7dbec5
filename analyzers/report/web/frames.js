// The frames of the flame graph, from the root down or from the hottest functions to their callers.
// A frame finds its children only when they are asked for.
import {labels} from "./payload.js";

/**
 * @typedef {import("./costs.js").Costs} Costs
 *
 * @typedef {object} Part What a frame stands for in one run.
 * @property {number} label -1 for the root.
 * @property {boolean} isCode
 * @property {number} total
 * @property {number} self
 * @property {number} count
 * @property {number} rest The cost of the children that the page lacks.
 * @property {() => Part[]} split
 * @property {(found: ArrayLike<number>) => boolean} holds See findHolders().
 */

/** @param {Costs} costs @param {number} stack @returns {Part} */
function partOfStack(costs, stack) {
    const {tree, totals} = costs;
    return {
        label: tree.labels[stack],
        isCode: tree.isCode(stack),
        total: totals[stack],
        self: costs.selves[stack],
        count: costs.counts[stack],
        rest: costs.rests[stack],
        split: () =>
            tree
                .childrenOf(stack)
                .filter((child) => totals[child])
                .map((child) => partOfStack(costs, child)),
        holds: (found) => found[stack] > 0,
    };
}

/**
 * Groups the self costs of some stacks by the label of the ancestor that each has come to.
 * @param {Costs} costs
 * @param {{origin: number, at: number}[]} climbers
 * @returns {Part[]}
 */
function groupClimbers(costs, climbers) {
    const {tree} = costs;
    /** @type {Map<number, typeof climbers>} */
    const groups = new Map();
    for (const climber of climbers) {
        const key = 2 * tree.labels[climber.at] + Number(tree.isCode(climber.at));
        if (!groups.has(key)) groups.set(key, []);
        groups.get(key)?.push(climber);
    }
    return [...groups.values()].map((group) => {
        const isCode = tree.isCode(group[0].at);
        /** @param {Float64Array} figures */
        const sum = (figures) => group.reduce((total, {origin}) => total + figures[origin], 0);
        const total = sum(costs.selves);
        return {
            label: tree.labels[group[0].at],
            isCode,
            total,
            self: isCode ? 0 : total,
            rest: 0,
            count: sum(costs.ownCounts),
            split: () =>
                groupClimbers(
                    costs,
                    isCode ? group.map(({origin, at}) => ({origin, at: tree.parents[at]})) : [],
                ),
            holds: (found) => group.some(({at}) => found[at] > 0),
        };
    });
}

/** The functions have their whole self cost, also where some stacks are lacking. */
function invertedRoot(/** @type {Costs} */ costs) {
    const split = () => {
        const climbers = [];
        for (let stack = 1; stack < costs.tree.size; stack++)
            if (costs.selves[stack]) climbers.push({origin: stack, at: stack});
        const parts = groupClimbers(costs, climbers).filter(
            (part) =>
                costs.facts.source !== "functions" || labels[part.label] !== "[merged stacks]",
        );
        const partOf = new Map(
            parts.filter((part) => part.isCode).map((part) => [part.label, part]),
        );
        for (const {label, self, count} of costs.rows.values()) {
            const part = partOf.get(label);
            const figures = {
                label,
                isCode: true,
                total: self,
                self: 0,
                count,
                rest: self - (part?.total ?? 0),
            };
            if (part) Object.assign(part, figures);
            else if (self) parts.push({...figures, split: () => [], holds: () => false});
        }
        return parts;
    };
    return {
        ...partOfStack(costs, 0),
        split,
        rest: costs.facts.omittedFrames ? costs.facts.omittedSelf : 0,
    };
}

export class Frame {
    /**
     * @param {?Frame} parent
     * @param {Part} part
     * @param {?Part} [earlier] In the run before. Null if it is new, and undefined if not known.
     */
    constructor(parent, part, earlier) {
        this.parent = parent;
        this.part = part;
        this.earlier = earlier;
        /** The cost of the earlier frame's children that this one does not have. */
        this.gone = 0;
        /** @type {?Frame[]} */
        this.knownChildren = null;
    }

    get name() {
        return this.part.label < 0 ? "all" : labels[this.part.label];
    }

    /**
     * Widest first.
     * @returns {Frame[]}
     */
    get children() {
        if (this.knownChildren) return this.knownChildren;
        const {earlier} = this;
        const [parts, olds] = [this.part.split(), earlier?.split() ?? []];
        // Two single programs pair whatever their names.
        const areLone = [parts, olds].every(
            (list) => list.filter((part) => !part.isCode).length === 1,
        );
        /** @param {Part} part */
        const keyOf = (part) => (part.isCode ? part.label : -1 - (areLone ? 0 : part.label));
        const unpaired = new Map(olds.map((old) => [keyOf(old), old]));
        const missing = earlier === undefined || earlier?.rest ? undefined : null;
        this.knownChildren = parts
            .map((part) => {
                const child = new Frame(this, part, unpaired.get(keyOf(part)) ?? missing);
                unpaired.delete(keyOf(part));
                return child;
            })
            .sort(
                (left, right) =>
                    right.part.total - left.part.total || (left.name < right.name ? -1 : 1),
            );
        if (!this.part.rest) unpaired.forEach((old) => (this.gone += old.total));
        return this.knownChildren;
    }

    /**
     * What colours the frame: from the root down, the change in its own cost, for which what is
     * gone from under it counts too. Inverted, the change in its whole width.
     * @param {boolean} isInverted
     */
    findChange(isInverted) {
        const {part, earlier} = this;
        if (earlier === undefined) return 0;
        if (isInverted) return part.total - (earlier?.total ?? 0);
        const gone = this.children && this.gone;
        return part.self - (earlier?.self ?? 0) - gone;
    }
}

/** @param {Costs} costs @param {?Costs} before @param {boolean} isInverted */
export function makeRoot(costs, before, isInverted) {
    /** @param {Costs} each */
    const rootOf = (each) => (isInverted ? invertedRoot(each) : partOfStack(each, 0));
    return new Frame(null, rootOf(costs), before?.hasStacks ? rootOf(before) : undefined);
}

/**
 * @param {Costs} costs
 * @param {Uint8Array} flags By label.
 * @param {boolean} isInverted
 * @returns {(frame: Frame) => boolean} Whether a frame or one below it has a label with a flag.
 */
export function findHolders(costs, flags, isInverted) {
    const found = isInverted ? costs.tree.findStacksWith(flags) : costs.cover(flags);
    return ({part}) => (part.isCode && Boolean(flags[part.label])) || part.holds(found);
}

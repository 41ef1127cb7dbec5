// The JSON that the C files of this folder's parent write, and the page's one table of labels.

/**
 * @typedef {object} Tables The other parts of a payload refer to these by index.
 * @property {(string|[string, string])[]} labels Each is its text, or that and its short form.
 * @property {number[]} stacks For each but stack 0: how far back its parent is, and its label.
 * @property {number} shortenedLabels
 *
 * @typedef {object} Row
 * @property {number} label
 * @property {number} count Of calls, or of the samples that end in the label. 0 may mean unknown.
 * @property {number} self
 * @property {number} total
 * @property {number} [samples] That have the label anywhere.
 * @property {number[]} [durations] Min, mean, max, p50, p90 and p99.
 * @property {number} [unfinished]
 * @property {[heading: string, figure: number, isCost: boolean][]} [extras]
 *
 * @typedef {object} CostFacts
 * @property {"intervals"|"samples"|"functions"} source
 * @property {string} counter
 * @property {string} unit
 * @property {boolean} isTime
 * @property {number} total
 * @property {number} gaps
 * @property {number} samples
 * @property {number} processes
 * @property {number} threads
 * @property {number} unfinished
 * @property {number} exactPercentileLimit
 * @property {number} lost
 * @property {boolean} incomplete
 * @property {boolean} invalid
 * @property {boolean} lacksUntimedCosts
 * @property {string} limits
 * @property {string} margin
 * @property {string} waiting
 * @property {string[]} warnings
 * @property {number} omittedWarnings
 * @property {number} omittedRows
 * @property {number} omittedSelf
 * @property {number} [omittedFrames]
 * @property {number} [omittedCalls]
 * @property {{heading: string, rows: Object<string, string>[], omitted: number}[]} series
 *
 * @typedef {CostFacts & {rows: Row[], frames?: number[], rests?: number[], calls?: number[]}}
 *     CostsPart A frame is a stack, its count and its self cost. A rest is a stack, and the samples
 *     and the cost of its omitted children. A call is a caller or -1, a callee, a count and a cost.
 *
 * @typedef {object} SlicesPart
 * @property {number} width 0 if each event has a record of its own.
 * @property {boolean} lacksUntimedCosts
 * @property {number} [completeUntil] A range that ends later lacks events that the totals have.
 * @property {{records: number[], hooks?: HookCost}[]} threads A record is a stack, a start after
 *     the start before, a length, a cost and a count. With hooks, it goes on with its self cost as
 *     recorded, the part of that which the hooks took, and its number of calls to others.
 *
 * @typedef {[inside: number, outside: number, stack: number]} HookCost The picoseconds that the
 *     hooks add to a call and to its caller, and the stack of their own row.
 *
 * @typedef {object} LanePart
 * @property {number} process
 * @property {number} thread
 * @property {number} id
 * @property {string} name
 * @property {number} busy
 * @property {[start: number, end: number][]} overwritten Where a flight recorder let events go.
 * @property {number} [detailEnd] Of the later events, the recorder kept only slow intervals.
 * @property {boolean} isTooDeep
 * @property {{marks: number[], arguments?: [number, string][]}[]} rows Samples, waits, instants and
 *     the intervals of each depth. A mark is a start after the start before, a length, a count, a
 *     cost, flags, and a stack or a label.
 *
 * @typedef {[start: number, duration: number, process: number, thread: number, flags: number,
 *     text: string]} SlowCall
 *
 * @typedef {object} TimelinePart
 * @property {boolean} isClock
 * @property {boolean} isTime
 * @property {string} unit
 * @property {boolean} samplesAreTime
 * @property {number} cell Shorter marks may be folded.
 * @property {LanePart[]} lanes
 * @property {number} omittedLanes
 * @property {{process: number, label: number, isMemory: boolean, breaks: number[],
 *     marks: (number|string)[]}[]} values A mark is a start, a length, a count, and the least,
 *     greatest and latest value. After a break, values are missing.
 * @property {number} omittedValues
 * @property {{number: number, id: number, start: number, title: string, program: string}[]}
 *     processes
 * @property {{label: number, calls: SlowCall[]}[]} slowest
 *
 * @typedef {{file: string, inlined?: number, problem: string,
 *     lines: [line: number, self: number, total: number, text: ?string][]}} Section
 * @typedef {{label: number, file: string, lines: [lineBefore: number, before: number, line: number,
 *     after: number, text: ?string][]}} LineChanges
 * @typedef {{problem: string, isTime: boolean,
 *     functions: {label: number, sections: Section[]}[]}} Listings
 * @typedef {{listings?: (?Listings)[], lineChanges?: LineChanges[]}} SourcePart
 *
 * @typedef {{name: string, failure: string, countsRecursionTwice: boolean,
 *     timeline?: TimelinePart, timelineProblem?: string}} RunPart
 *
 * @typedef {object} PagePart Arrays of costs, slices and listings have an element for each run.
 * @property {?string} stamp Null in a saved page.
 * @property {string} [range] What --from and --to chose.
 * @property {string[]} threads What --thread chose.
 * @property {string} mode The default.
 * @property {CostsPart[]} costs Of the default mode.
 * @property {RunPart[]} runs
 * @property {Object<string, SourcePart & {costs?: CostsPart[], slices?: (?SlicesPart)[]}>} modes
 */

/** The text of every label that has come so far. Elsewhere a label is an index into this. */
export const labels = /** @type {string[]} */ ([]);
/** Without parameters and template arguments. */
export const shortLabels = /** @type {string[]} */ ([]);
/** @type {Map<string, number>} */
export const labelNumbers = new Map();

/**
 * Two labels can look alike once they are shortened.
 * @param {Tables["labels"]} entries
 */
function internLabels(entries) {
    const seen = new Set();
    return entries.map((entry) => {
        const [shown, short] = typeof entry === "string" ? [entry, entry] : entry;
        let text = shown;
        for (let copy = 2; seen.has(text); copy++) text = `${shown} (${copy})`;
        seen.add(text);
        const label = labelNumbers.get(text) ?? labels.length;
        labelNumbers.set(text, label);
        labels[label] = text;
        shortLabels[label] = short;
        return label;
    });
}

/** The stacks of one payload. Stack 0 is the root, and its children are the programs. */
export class Tree {
    /** @param {Tables} tables */
    constructor(tables) {
        /** The page's label for each of the payload's. */
        this.labelOf = internLabels(tables.labels);
        this.size = tables.stacks.length / 2 + 1;
        this.parents = new Int32Array(this.size);
        this.labels = new Int32Array(this.size).fill(-1);
        this.firstChildren = new Int32Array(this.size);
        this.nextSiblings = new Int32Array(this.size);
        for (let stack = 1; stack < this.size; stack++) {
            const parent = stack - tables.stacks[2 * stack - 2];
            this.parents[stack] = parent;
            this.labels[stack] = this.labelOf[tables.stacks[2 * stack - 1]];
            this.nextSiblings[stack] = this.firstChildren[parent];
            this.firstChildren[parent] = stack;
        }
    }

    /**
     * False for the root and the programs.
     * @param {number} stack
     */
    isCode(stack) {
        return this.parents[stack] > 0;
    }

    /** @param {number} stack */
    childrenOf(stack) {
        const children = [];
        for (let child = this.firstChildren[stack]; child; child = this.nextSiblings[child])
            children.push(child);
        return children;
    }

    /**
     * A stack's ancestors below its program, outermost first, and itself.
     * @param {number} stack
     */
    pathTo(stack) {
        const path = [];
        for (let at = stack; this.isCode(at); at = this.parents[at]) path.push(at);
        return path.reverse();
    }

    /**
     * Goes through the stacks of code, depth first. `step` is 1 to enter one, and -1 to leave it.
     * @param {(stack: number, step: number) => void} visit
     */
    descend(visit) {
        let open = 0;
        for (let next = this.firstChildren[0]; next || open;) {
            const stack = next || open;
            if (this.isCode(stack)) visit(stack, next ? 1 : -1);
            open = next || this.parents[stack];
            next = next ? this.firstChildren[stack] : this.nextSiblings[stack];
        }
    }

    /**
     * Whether each stack has a label with a flag, at any depth.
     * @param {Uint8Array} flags
     */
    findStacksWith(flags) {
        const found = new Uint8Array(this.size);
        for (let stack = 1; stack < this.size; stack++)
            if (this.isCode(stack))
                found[stack] = flags[this.labels[stack]] | found[this.parents[stack]];
        return found;
    }
}

/** @type {PagePart & Tables} */
export const page = JSON.parse(document.getElementById("data")?.textContent ?? "");
export const pageTree = new Tree(page);

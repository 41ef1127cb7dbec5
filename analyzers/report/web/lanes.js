// The marks of a run's timeline, or of the part of it that the server sent, by lane and row.
import {formatCount, formatMoment, formatTime} from "./format.js";
import {page, pageTree} from "./payload.js";

/**
 * @typedef {import("./payload.js").Tree} Tree
 *
 * @typedef {object} Mark An event, or several that are folded or that run on from each other.
 * @property {number} start
 * @property {number} end
 * @property {number} count
 * @property {number} cost
 * @property {number} flags
 * @property {number} label
 * @property {number} stack 0 for an interval or an instant.
 * @property {string} text Its arguments; or for a value the least, the greatest and the latest.
 *
 * @typedef {object} Lane One thread of one profile, or of all its periods.
 * @property {string} key
 * @property {string} title
 * @property {import("./payload.js").LanePart} part
 * @property {Map<string, Mark[]>} rows Those that were asked for so far.
 */

export const FOLDED = 1;
export const UNFINISHED = 2;
export const ESTIMATED = 4;
// The payload has none of these.
export const WAITING = 256;
export const OVERWRITTEN = 512;
export const SUMMED = 1024;

/** The key of the graph of how many threads were busy. */
export const LOAD = "load";
const LOAD_STEPS = 500;

/** The rows of a lane's part. */
export const ROWS = {samples: 0, waits: 1, instants: 2, intervals: 3};

/** @param {number} process @param {number} thread */
export function keyOf(process, thread) {
    return `${process}.${thread}`;
}

/**
 * Gives samples and waits the room in which they are drawn, so that none overlaps another. A sample
 * reaches to the next, unless that is more than one more period away.
 * @param {Mark[]} marks In order.
 * @param {boolean} areTimes Whether a sample's cost is its period.
 */
function spread(marks, areTimes) {
    const gaps = areTimes ? [] : marks.slice(1).map((mark, at) => mark.start - marks[at].start);
    const usualGap = gaps.sort((left, right) => left - right)[gaps.length >> 1] ?? 1;
    let free = 0;
    marks.forEach((mark, index) => {
        const next = marks[index + 1];
        const isSample = !(mark.flags & WAITING);
        const length = areTimes || !isSample ? mark.cost : mark.end - mark.start + usualGap;
        mark.start = Math.max(mark.start, free);
        mark.end = mark.start + length;
        const isCrowded = next && areTimes && (mark.flags | next.flags) & FOLDED;
        if (next && !isCrowded && next.start < mark.end + (isSample ? length / mark.count : 0))
            mark.end = Math.max(next.start, mark.start);
        free = mark.end;
    });
    return marks;
}

/**
 * The recorder stores a long wait in pieces.
 * @param {Mark[]} waits
 */
function joinPieces(waits) {
    const joined = /** @type {Mark[]} */ ([]);
    for (const wait of waits) {
        const last = joined[joined.length - 1];
        if (
            last?.stack !== wait.stack ||
            last.end !== wait.start ||
            (last.flags | wait.flags) & FOLDED
        )
            joined.push(wait);
        else Object.assign(last, {end: wait.end, cost: last.cost + wait.cost});
    }
    return joined;
}

export class Timeline {
    /** @param {import("./payload.js").TimelinePart} part @param {Tree} tree */
    constructor(part, tree) {
        this.part = part;
        this.tree = tree;
        /** @type {Map<string, Lane>} */
        this.lanes = new Map(
            part.lanes.map((lane) => {
                const key = keyOf(lane.process, lane.thread);
                const title = lane.name ? `${lane.name} ${lane.id}` : `thread ${lane.id}`;
                return [key, {key, title, part: lane, rows: new Map()}];
            }),
        );
        this.values = new Map(
            part.values.map((lane) => {
                const label = tree.labelOf[lane.label];
                return [
                    `${lane.process}=${label}`,
                    {...lane, label, marks: this.readValues(lane.marks, label)},
                ];
            }),
        );
        this.slowest = new Map(part.slowest.map(({label, calls}) => [tree.labelOf[label], calls]));
        this.extent = this.findExtent();
        this.heldFrom = this.findFirstHeld();
        /** @type {?Mark[]} */
        this.load = null;
        /**
         * By stack.
         * @type {Map<number, number[]>}
         */
        this.paths = new Map();
        /** @type {(length: number) => string} */
        this.formatLength = part.isTime ? formatTime : (length) => formatCount(Math.round(length));
    }

    /** @param {number} time @param {number} resolution @param {number} [magnitude] */
    formatMoment(time, resolution, magnitude) {
        return this.part.isTime
            ? formatMoment(time, resolution, magnitude)
            : this.formatLength(time);
    }

    findExtent() {
        let [from, to] = [Infinity, 0];
        const rows = this.part.lanes.flatMap((lane) => lane.rows);
        for (const {marks} of [...rows, ...this.part.values]) {
            for (let at = 0, start = 0; at < marks.length; at += 6) {
                start += Number(marks[at]);
                from = Math.min(from, start);
                to = Math.max(to, start + Number(marks[at + 1]));
            }
        }
        return {from: Math.min(from, to), to};
    }

    /** The time from which a flight recorder has the events of the thread with the most; or 0. */
    findFirstHeld() {
        let [most, time] = [0, 0];
        for (const {rows, overwritten, process} of this.part.lanes) {
            const size = rows.reduce((sum, {marks}) => sum + marks.length, 0);
            if (size <= most) continue;
            const start = this.part.processes.find(({number}) => number === process)?.start;
            [most, time] = [size, overwritten.find(([from]) => from === start)?.[1] ?? 0];
        }
        return time;
    }

    /** @param {(number|string)[]} numbers @param {number} label @returns {Mark[]} */
    readValues(numbers, label) {
        const marks = [];
        for (let at = 0, start = 0; at < numbers.length; at += 6) {
            start += Number(numbers[at]);
            const count = Number(numbers[at + 2]);
            marks.push({
                start,
                end: start + Number(numbers[at + 1]),
                count,
                cost: Number(numbers[at + 5]),
                flags: count > 1 ? FOLDED : 0,
                label,
                stack: 0,
                text: numbers.slice(at + 3, at + 6).join(),
            });
        }
        return marks;
    }

    /** @param {Lane} lane @param {number} row @returns {Mark[]} */
    readRow(lane, row) {
        const numbers = lane.part.rows[row]?.marks ?? [];
        const marks = /** @type {Mark[]} */ ([]);
        for (let at = 0, start = 0; at < numbers.length; at += 6) {
            start += numbers[at];
            const stack = row < ROWS.instants ? numbers[at + 5] : 0;
            marks.push({
                start,
                end: start + numbers[at + 1],
                count: numbers[at + 2],
                cost: numbers[at + 3],
                flags: numbers[at + 4] | (row === ROWS.waits ? WAITING : 0),
                label: stack ? this.tree.labels[stack] : this.tree.labelOf[numbers[at + 5]],
                stack,
                text: "",
            });
        }
        for (const [index, text] of lane.part.rows[row]?.arguments ?? []) marks[index].text = text;
        return marks;
    }

    /** @param {number} stack */
    pathTo(stack) {
        const path = this.paths.get(stack) ?? this.tree.pathTo(stack);
        this.paths.set(stack, path);
        return path;
    }

    /**
     * Joins the samples that follow each other in one frame.
     * @param {Mark[]} activity
     * @param {number} depth
     */
    joinFrames(activity, depth) {
        const marks = /** @type {Mark[]} */ ([]);
        let [period, previous, reach] = [0, 0, 0];
        for (const mark of activity) {
            // A wait whose stack is not known does not part the frames on either side.
            if (mark.flags & WAITING && this.pathTo(mark.stack).length === 1) {
                reach += mark.end - mark.start;
                continue;
            }
            const stack = this.pathTo(mark.stack)[depth];
            const last = marks[marks.length - 1];
            if (!(mark.flags & WAITING))
                period = Math.max(period, (mark.end - mark.start) / mark.count);
            const goesOn = stack && stack === previous && mark.start <= reach + 2 * period;
            reach = mark.end;
            previous = stack;
            const count = mark.flags & WAITING ? 0 : mark.count;
            if (goesOn) {
                Object.assign(last, {
                    end: mark.end,
                    count: last.count + count,
                    flags: last.flags | mark.flags,
                });
            } else if (stack) {
                marks.push({...mark, count, stack, label: this.tree.labels[stack]});
            }
        }
        return marks;
    }

    /**
     * How many threads were busy, on average, in each step of time. That goes by their samples, or
     * in a run without any by their outermost intervals.
     * @returns {Mark[]}
     */
    measureLoad() {
        const {from, to} = this.extent;
        const step = Math.max((to - from) / LOAD_STEPS, 1);
        const sums = new Float64Array(Math.ceil((to - from) / step));
        const lanes = [...this.lanes.values()];
        const isSampled = lanes.some(({part}) => part.rows[ROWS.samples]?.marks.length);
        for (const {key} of lanes) {
            for (const {start, end, cost, flags} of this.marksOf(
                key,
                isSampled ? "activity" : "intervals",
            )) {
                const density = isSampled ? Number(!(flags & WAITING)) : cost / (end - start || 1);
                const [left, right] = [(start - from) / step, (end - from) / step];
                for (let at = Math.floor(left); at < right; at++)
                    sums[at] += density * (Math.min(at + 1, right) - Math.max(at, left));
            }
        }
        return Array.from(sums, (cost, at) => ({
            start: from + at * step,
            end: from + (at + 1) * step,
            count: 1,
            cost,
            flags: 0,
            label: -1,
            stack: 0,
            text: `${cost},${cost}`,
        }));
    }

    /**
     * @param {string} key Of a lane, or of values.
     * @param {"activity"|"frames"|"intervals"|"instants"|"values"} kind
     * @param {number} [depth]
     * @returns {Mark[]} In order. None overlaps the next, unless the input was faulty.
     */
    marksOf(key, kind, depth = 0) {
        const lane = this.lanes.get(key);
        if (key === LOAD) return (this.load = this.load ?? this.measureLoad());
        if (!lane) return this.values.get(key)?.marks ?? [];
        let marks = lane.rows.get(kind + depth);
        if (marks) return marks;
        if (kind === "activity") {
            marks = spread(
                [
                    ...this.readRow(lane, ROWS.samples),
                    ...joinPieces(this.readRow(lane, ROWS.waits)),
                ].sort((left, right) => left.start - right.start),
                this.part.samplesAreTime,
            );
        } else if (kind === "frames") {
            marks = this.joinFrames(this.marksOf(key, "activity"), depth);
        } else {
            marks = this.readRow(
                lane,
                kind === "instants" ? ROWS.instants : ROWS.intervals + depth,
            );
        }
        lane.rows.set(kind + depth, marks);
        return marks;
    }
}

/**
 * The index of the first mark that ends at or after a time.
 * @param {Mark[]} marks
 * @param {number} time
 */
export function findMark(marks, time) {
    let [low, high] = [0, marks.length];
    while (low < high) {
        const middle = (low + high) >> 1;
        if (marks[middle].end < time) low = middle + 1;
        else high = middle;
    }
    return low;
}

const overviews = page.runs.map(({timeline}) => timeline && new Timeline(timeline, pageTree));

/**
 * The whole of a run, unless it has no timeline.
 * @param {number} run
 */
export function overviewOf(run) {
    return overviews[run];
}

// Which rows the timeline has, from top to bottom: by process, and then by thread.
import {LOAD, ROWS, WAITING} from "./lanes.js";
import {labels} from "./payload.js";

/**
 * @typedef {import("./lanes.js").Timeline} Timeline
 * @typedef {import("./lanes.js").Lane} Lane
 *
 * @typedef {object} TimelineRow
 * @property {string} key
 * @property {Parameters<Timeline["marksOf"]>[1]} kind
 * @property {number} depth
 * @property {number} top
 * @property {number} height
 * @property {Track} track
 *
 * @typedef {object} Track A thread, the values of a label, or the heading of a process.
 * @property {string} name
 * @property {string} id
 * @property {string[]} keys A thread's samples and its intervals may be lanes of two profiles.
 * @property {"process"|"thread"|"values"} kind
 * @property {number} top
 * @property {number} height
 * @property {boolean} isOpen
 * @property {number} hiddenRows That opening would show.
 */

const HEIGHTS = {activity: 14, frames: 15, intervals: 15, instants: 10, values: 34};
const GAP = 5;
const HEADING_HEIGHT = 19;
/** The threads that are not open share about so many rows. */
const SHARED_ROWS = 11;
const FEW_THREADS = 8;
const DEPTH_LIMIT = 256;

/** @param {Lane} lane @param {number} row */
function has(lane, row) {
    return Boolean(lane.part.rows[row]?.marks.length);
}

/** @param {Lane} lane */
function isSampled(lane) {
    return has(lane, ROWS.samples) || has(lane, ROWS.waits);
}

/** @param {Timeline} timeline */
function groupLanes(timeline) {
    /** @type {Map<string, {title: string, id: number, numbers: number[], threads: Lane[][]}>} */
    const groups = new Map();
    const groupOf = new Map();
    for (const process of [...timeline.part.processes].sort(
        (left, right) => left.start - right.start,
    )) {
        const key = `${process.id} ${process.program}`;
        const group = groups.get(key) ?? {
            title: process.title,
            id: process.id,
            numbers: [],
            threads: [],
        };
        groups.set(key, group);
        groupOf.set(process.number, group);
        group.numbers.push(process.number);
    }
    const lanes = [...timeline.lanes.values()].sort(
        ({part: left}, {part: right}) =>
            left.id - right.id || left.process - right.process || left.thread - right.thread,
    );
    for (const lane of lanes) {
        const {threads} = groupOf.get(lane.part.process);
        const last = threads[threads.length - 1];
        if (
            last?.length === 1 &&
            last[0].part.id === lane.part.id &&
            last[0].part.process !== lane.part.process &&
            isSampled(last[0]) !== isSampled(lane)
        )
            last.push(lane);
        else threads.push([lane]);
    }
    return [...groups.values()];
}

/**
 * How deep a lane's stacks go, and the depth of the last frame that nearly all its samples share.
 * @param {Timeline} timeline
 * @param {Lane} lane
 */
function measureStacks(timeline, lane) {
    const marks = timeline.marksOf(lane.key, "activity");
    const depth = marks.reduce((most, {stack}) => Math.max(most, timeline.pathTo(stack).length), 0);
    const samples = marks
        .filter(({flags}) => !(flags & WAITING))
        .map(({stack}) => timeline.pathTo(stack));
    const isShared = (/** @type {number} */ level) =>
        [1, 2, 3].some((quarter) => {
            const frame = samples[(samples.length * quarter) >> 2]?.[level];
            return (
                frame &&
                samples.filter((path) => path[level] === frame).length >= 0.9 * samples.length
            );
        });
    let trunk = 0;
    while (trunk < DEPTH_LIMIT && isShared(trunk + 1)) trunk++;
    return {depth: Math.min(depth, DEPTH_LIMIT), trunk};
}

export class TimelineLayout {
    /** @param {Timeline} timeline @param {string[]} openKeys */
    constructor(timeline, openKeys) {
        this.timeline = timeline;
        this.rows = /** @type {TimelineRow[]} */ ([]);
        this.tracks = /** @type {Track[]} */ ([]);
        this.height = 2;
        const groups = groupLanes(timeline);
        const threads = groups.flatMap((group) => group.threads);
        /** @param {Lane[]} lanes */
        const busyOf = (lanes) => Math.max(...lanes.map((lane) => lane.part.busy));
        const busy = threads.reduce((sum, lanes) => sum + busyOf(lanes), 0) || 1;
        const spare = Math.max(SHARED_ROWS - threads.length / 2, 0);
        if (threads.length > FEW_THREADS && timeline.part.isClock)
            this.addRow(this.addTrack("values", "busy threads", "", [LOAD]), LOAD, "values");
        for (const group of groups) {
            const values = [...timeline.values].filter(([, {process}]) =>
                group.numbers.includes(process),
            );
            const hasHeading = groups.length > 1 && group.threads.length !== 1;
            if (hasHeading) this.addTrack("process", group.title, `pid ${group.id}`, []);
            for (const lanes of group.threads) {
                const name =
                    groups.length > 1 && !hasHeading
                        ? group.title
                        : (lanes.map((lane) => lane.part.name).find(Boolean) ??
                          (lanes[0].part.id === group.id ? group.title : "thread"));
                const track = this.addTrack(
                    "thread",
                    name,
                    String(lanes[0].part.id),
                    lanes.map(({key}) => key),
                );
                track.isOpen = track.keys.some((key) => openKeys.includes(key));
                this.addThread(
                    track,
                    lanes,
                    track.isOpen ? Infinity : Math.round((spare * busyOf(lanes)) / busy),
                );
            }
            for (const [key, {label}] of values)
                this.addRow(this.addTrack("values", labels[label], "", [key]), key, "values");
        }
        this.height += GAP;
    }

    /**
     * @param {Track["kind"]} kind
     * @param {string} name
     * @param {string} id
     * @param {string[]} keys
     */
    addTrack(kind, name, id, keys) {
        const top = this.height + (this.tracks.length ? GAP : 0);
        const track = {kind, name, id, keys, top, height: 0, isOpen: false, hiddenRows: 0};
        if (kind === "process") track.height = HEADING_HEIGHT - GAP;
        this.height = top + track.height;
        this.tracks.push(track);
        return track;
    }

    /** @param {Track} track @param {string} key @param {TimelineRow["kind"]} kind */
    addRow(track, key, kind, depth = 0) {
        this.rows.push({
            key,
            kind,
            depth,
            track,
            top: track.top + track.height,
            height: HEIGHTS[kind] - 1,
        });
        track.height += HEIGHTS[kind];
        this.height = track.top + Math.max(track.height, HEIGHTS.activity);
    }

    /**
     * Intervals get the room first.
     * @param {Track} track
     * @param {Lane[]} lanes
     * @param {number} room
     */
    addThread(track, lanes, room) {
        const sampled = lanes.find(isSampled);
        const nested = lanes.find((lane) => has(lane, ROWS.intervals));
        if (sampled) this.addRow(track, sampled.key, "activity");
        for (const lane of lanes)
            if (has(lane, ROWS.instants)) this.addRow(track, lane.key, "instants");
        const depth = nested ? nested.part.rows.length - ROWS.intervals : 0;
        const levels = Math.min(depth, Math.max(room, 2));
        for (let level = 0; nested && level < levels; level++)
            this.addRow(track, nested.key, "intervals", level);
        track.hiddenRows = depth - levels;
        if (!sampled) return;
        if (room - levels < 2 || !(track.isOpen || has(sampled, ROWS.samples))) {
            track.hiddenRows++;
            return;
        }
        const stacks = measureStacks(this.timeline, sampled);
        const first = track.isOpen ? 0 : stacks.trunk;
        const end = Math.min(stacks.depth, first + room - levels);
        track.height += nested ? GAP : 1;
        for (let level = first; level < end; level++)
            this.addRow(track, sampled.key, "frames", level);
        track.hiddenRows += stacks.depth - (end - first);
    }
}

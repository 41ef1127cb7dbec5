// Paints the rows of the timeline that are in sight.
import {colourOf, fitName} from "./elements.js";
import {ESTIMATED, findMark, FOLDED, OVERWRITTEN, SUMMED, UNFINISHED, WAITING} from "./lanes.js";

import {shown} from "./state.js";

/**
 * @typedef {import("./lanes.js").Mark} Mark
 * @typedef {import("./lanes.js").Timeline} Timeline
 * @typedef {import("./timeline_layout.js").TimelineRow} TimelineRow
 */

/** A fold that is narrower looks no different from what it holds. */
export const NOTABLE_FOLD_WIDTH = 3;

export class TimelinePainter {
    /** @param {HTMLCanvasElement} canvas */
    constructor(canvas) {
        this.canvas = canvas;
        this.pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
        /** @type {Map<number, string>} */
        this.colours = new Map();
        /** @type {Object<string, string>} */
        this.theme = {};
        /** @type {CanvasPattern|string} */
        this.hatching = "";
        this.window = {from: 0, to: 1};
        this.width = 1;
        this.characterWidth = 1;
        /** What the latest painting had: the pixels of each label, and the flags that showed. */
        this.pixels = /** @type {Map<number, number>} */ (new Map());
        this.flags = 0;
        this.found = {flags: shown.emphasis, tree: shown.costs.tree, stacks: new Uint8Array()};
        this.readTheme();
    }

    readTheme() {
        const style = getComputedStyle(this.canvas);
        for (const name of [
            "text",
            "quiet",
            "line",
            "card",
            "accent",
            "caution",
            "mono",
            "saturation",
            "lightness",
            "strong-lightness",
        ])
            this.theme[name] = style.getPropertyValue(`--${name}`).trim();
        this.colours.clear();
        const tile = Object.assign(document.createElement("canvas"), {width: 5, height: 5});
        const pen = /** @type {CanvasRenderingContext2D} */ (tile.getContext("2d"));
        pen.fillStyle = this.theme.card;
        for (let at = 0; at < 5; at++) pen.fillRect(at, 4 - at, 1, 1);
        this.hatching = this.pen.createPattern(tile, "repeat") ?? "";
    }

    /** @param {number} label @param {boolean} isStrong */
    colour(label, isStrong) {
        const key = 2 * label + Number(isStrong);
        let colour = this.colours.get(key);
        if (!colour) {
            const {hue, chroma} = colourOf(label);
            const lightness = this.theme[isStrong ? "strong-lightness" : "lightness"];
            colour = `hsl(${hue} ${chroma * parseFloat(this.theme.saturation)}% ${lightness})`;
            this.colours.set(key, colour);
        }
        return colour;
    }

    /** @param {number} time */
    xOf(time) {
        const {from, to} = this.window;
        return Math.max(Math.min(((time - from) / (to - from)) * this.width, this.width + 9), -9);
    }

    /**
     * @param {import("./state.js").Span} window
     * @param {number} width
     * @param {number} top Of the rows in sight.
     * @param {number} height
     */
    begin(window, width, top, height) {
        Object.assign(this, {window, width, flags: 0});
        this.pixels.clear();
        const {canvas, pen} = this;
        const size = {
            width: Math.round(width * devicePixelRatio),
            height: Math.round(height * devicePixelRatio),
        };
        if (canvas.width !== size.width || canvas.height !== size.height)
            Object.assign(canvas, size);
        canvas.style.height = `${height}px`;
        pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, -top * devicePixelRatio);
        pen.clearRect(0, top, width, height);
        pen.font = `11px ${this.theme.mono}`;
        pen.textBaseline = "middle";
        this.characterWidth = pen.measureText("m").width;
    }

    /** @param {number} x @param {number} y @param {number} width @param {number} height */
    paintLine(x, y, width, height) {
        this.pen.fillStyle = this.theme.line;
        this.pen.fillRect(Math.round(x), y, width, height);
    }

    /**
     * Whether a mark has the emphasis. A sample has it anywhere in its stack.
     * @param {Timeline} timeline
     * @param {TimelineRow} row
     * @returns {(mark: Mark) => boolean}
     */
    findEmphasis({tree}, row) {
        const flags = shown.emphasis;
        if (!flags) return () => false;
        if (row.kind !== "activity") return (mark) => Boolean(flags[mark.label]);
        if (this.found.flags !== flags || this.found.tree !== tree || !this.found.stacks.length)
            this.found = {flags, tree, stacks: tree.findStacksWith(flags)};
        return (mark) => Boolean(this.found.stacks[mark.stack]);
    }

    /** @param {Mark} mark @param {TimelineRow} row @param {number} x @param {number} width */
    decorate(mark, {top, height, kind}, x, width) {
        const {pen, theme} = this;
        const isJoined = kind === "frames" && mark.flags & FOLDED;
        if (mark.flags & FOLDED && !isJoined) {
            pen.fillStyle = this.hatching;
            pen.fillRect(x, top, width, height);
        }
        if (mark.flags & ESTIMATED && kind !== "frames") {
            pen.fillStyle = theme.text;
            for (let at = x; at < x + width - 1; at += 4) pen.fillRect(at, top + height - 1, 2, 1);
        }
        if (mark.flags & UNFINISHED) {
            pen.fillStyle = theme.text;
            pen.fillText("›", x + width - this.characterWidth, top + height / 2);
        }
        if (kind !== "frames") this.flags |= mark.flags;
        const left = Math.max(x, 0) + 3;
        const room = Math.floor((Math.min(x + width, this.width) - left - 6) / this.characterWidth);
        if (room < 3 || (kind === "activity" && !(mark.flags & WAITING))) return;
        const text = `${fitName(mark.label, room)} ${mark.text}`.trimEnd();
        pen.fillStyle = kind === "activity" ? theme.quiet : theme.text;
        pen.fillText(
            text.length > room ? `${text.slice(0, room - 1)}…` : text,
            left,
            top + height / 2 + 0.5,
            room * this.characterWidth,
        );
    }

    /** @param {Mark} mark @param {TimelineRow} row @param {number} x @param {number} width */
    paintBox(mark, row, x, width, isEmphasized = false) {
        const {pen} = this;
        const isActivity = row.kind === "activity";
        const isWait = isActivity && mark.flags & WAITING;
        // A fold is as pale as its row is empty there.
        const density =
            mark.flags & FOLDED && row.kind === "intervals"
                ? 0.4 + (0.6 * mark.cost) / (mark.end - mark.start || 1)
                : 1;
        const isDimmed = shown.emphasis && !isEmphasized && (shown.matches || isActivity);
        pen.globalAlpha = (isEmphasized ? 1 : density) * (isDimmed ? 0.3 : 1) * (isWait ? 0.55 : 1);
        pen.fillStyle = this.colour(
            mark.label,
            !isWait && (isActivity || isEmphasized || row.kind === "instants"),
        );
        pen.fillRect(
            x,
            row.top,
            width > 4 && !(isActivity && !isWait) ? width - 1 : width,
            row.height,
        );
        pen.globalAlpha = isDimmed ? 0.6 : 1;
        if (width >= NOTABLE_FOLD_WIDTH && row.kind !== "instants")
            this.decorate(mark, row, x, width);
        pen.globalAlpha = 1;
        if (isEmphasized && !isActivity) {
            pen.fillStyle = this.theme.text;
            pen.fillRect(x, row.top, width, 1);
        }
        if (row.kind !== "frames")
            this.pixels.set(mark.label, (this.pixels.get(mark.label) ?? 0) + width);
    }

    /**
     * A frame is painted as one box across breaks that are too narrow to see.
     * @param {Mark[]} marks
     * @param {number} first
     */
    findEndOfRun(marks, first) {
        const {from, to} = this.window;
        const reach = (to - from) / this.width;
        let last = first;
        for (let at = first + 1; marks[at]?.start <= Math.min(marks[last].end + reach, to); at++)
            if (marks[at].stack === marks[first].stack) last = at;
        return last;
    }

    /** Each pixel is painted once, and again for a mark with the emphasis. */
    paintMarks(/** @type {Timeline} */ timeline, /** @type {TimelineRow} */ row) {
        const marks = timeline.marksOf(row.key, row.kind, row.depth);
        const hasEmphasis = this.findEmphasis(timeline, row);
        const first = findMark(marks, this.window.from);
        for (const isEmphasized of shown.emphasis ? [false, true] : [false]) {
            const least = row.kind === "instants" || isEmphasized ? 2 : 1;
            let painted = -Infinity;
            for (let at = first; at < marks.length && marks[at].start <= this.window.to; at++) {
                const mark = marks[at];
                if (row.kind === "frames" && hasEmphasis(mark) === isEmphasized)
                    at = this.findEndOfRun(marks, at);
                const [left, right] = [
                    Math.round(this.xOf(mark.start)),
                    Math.round(this.xOf(marks[at].end)),
                ];
                if (Math.max(right, left + 1) <= painted || hasEmphasis(mark) !== isEmphasized)
                    continue;
                painted = Math.max(right, left + least);
                this.paintBox(
                    mark,
                    row,
                    Math.min(left, this.width - least),
                    painted - left,
                    isEmphasized,
                );
            }
        }
    }

    /**
     * A value holds until the next, or until a break.
     * @param {Mark[]} marks
     * @param {TimelineRow} row
     * @param {number[]} breaks
     */
    paintValues(marks, {top, height}, breaks) {
        const {pen} = this;
        const inSight = marks.slice(
            Math.max(findMark(marks, this.window.from) - 1, 0),
            findMark(marks, this.window.to) + 1,
        );
        const bounds = inSight.map(({text}) => text.split(",").map(Number));
        const low = bounds.reduce((least, [each]) => Math.min(least, each), 0);
        const high = bounds.reduce((most, [, each]) => Math.max(most, each), low + 1);
        const yOf = (/** @type {number} */ value) =>
            top + ((height - 1) * (high - value)) / (high - low);
        const [line, area] = [new Path2D(), new Path2D()];
        inSight.forEach(({start, cost}, at) => {
            const x = this.xOf(start);
            const next = inSight[at + 1]?.start ?? Infinity;
            const width = this.xOf(Math.min(next, ...breaks.filter((time) => time > start))) - x;
            area.rect(x, yOf(cost), width, yOf(0) - yOf(cost));
            line.rect(x, yOf(cost), Math.max(width, 1), 1.5);
            line.rect(x, yOf(bounds[at][1]), 1, yOf(bounds[at][0]) - yOf(bounds[at][1]));
        });
        if (!inSight.length) return;
        pen.fillStyle = this.colour(inSight[0].label, false);
        pen.fill(area);
        pen.fillStyle = this.colour(inSight[0].label, true);
        pen.fill(line);
    }

    /**
     * Shades the time for which a thread's events are missing, so that it does not look idle.
     * @param {import("./payload.js").LanePart} lane
     * @param {import("./timeline_layout.js").Track} track
     */
    paintAbsences({overwritten, detailEnd = Infinity}, {top, height}) {
        for (const [flag, start, end] of [
            ...overwritten.map((gap) => [OVERWRITTEN, ...gap]),
            [SUMMED, detailEnd, Infinity],
        ]) {
            if (Math.min(end, this.window.to) <= Math.max(start, this.window.from)) continue;
            this.pen.fillStyle = this.theme.caution;
            this.pen.fillRect(
                this.xOf(start),
                top - 2,
                this.xOf(end) - this.xOf(start),
                height + 3,
            );
            this.flags |= flag;
        }
    }

    /** @param {Timeline} timeline @param {TimelineRow} row */
    paintRow(timeline, row) {
        if (row.kind === "values") {
            const breaks = timeline.values.get(row.key)?.breaks ?? [];
            this.paintValues(timeline.marksOf(row.key, row.kind), row, breaks);
        } else {
            this.paintMarks(timeline, row);
        }
    }

    /** @param {Mark} mark @param {TimelineRow} row */
    outline({start, end}, {top, height}) {
        Object.assign(this.pen, {strokeStyle: this.theme.accent, lineWidth: 2});
        this.pen.strokeRect(
            this.xOf(start),
            top,
            Math.max(this.xOf(end) - this.xOf(start), 1),
            height,
        );
    }
}

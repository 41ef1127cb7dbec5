// The flame graph. Only frames that are wide enough to see become elements, so drawing takes the
// same time however many stacks there are. A hatched box stands for the others.
/* global data, changeOf, state, select, onChange, byId, add, setNote, hueOf, showTooltip,
   hideTooltip, onKeys, countOf, formatCost, formatShare, formatChange */
/* exported startFlameGraph */
"use strict";

/**
 * @typedef {{parent: ?Frame, children: Frame[], label: number, count: number, self: number,
 *     total: number, isProgram: boolean}} Frame  Children are widest first.
 */

const FLAME = {rowHeight: 21, leastWidth: 3, leastTextWidth: 28, boxLimit: 3000, ancestors: 6};

/** @returns {Frame} The root, which is the program if there is only one. */
function linkFrames() {
    const frames = [];
    for (const [parentIndex, label, count, self, total] of data.frames) {
        const parent = frames[parentIndex];
        const frame = {parent, children: [], label, count, self, total, isProgram: !parentIndex};
        if (parent) parent.children.push(frame);
        frames.push(frame);
    }
    const isAlone = frames[0].children.length === 1 && frames[1].total === frames[0].total;
    return isAlone ? Object.assign(frames[1], {parent: null}) : frames[0];
}

/** @param {Frame} frame */
function nameOfFrame(frame) {
    return frame.label < 0 ? "all" : data.labels[frame.label];
}

/** The change in self cost of a frame's label, over all its stacks. @param {Frame} frame */
function changeOfFrame(frame) {
    const change = !frame.isProgram && changeOf.get(frame.label);
    return change ? change.after.self - change.before.self : 0;
}

class FlameGraph {
    constructor() {
        this.view = byId("flame");
        this.root = linkFrames();
        /** @type {Map<Frame, HTMLElement>} */
        this.boxes = new Map();
        /** @type {WeakMap<Element, Frame>} */
        this.frameOf = new WeakMap();
        const [largest] = data.changes || [];
        this.largestChange = largest ? Math.abs(largest.after.self - largest.before.self) : 0;
        this.listen();
        this.zoom(this.root);
    }

    listen() {
        const {view} = this;
        const sibling = (step) => () => {
            const row = this.cursor.parent ? this.cursor.parent.children : [];
            this.moveTo(row[row.indexOf(this.cursor) + step]);
        };
        onKeys(view, {
            ArrowLeft: sibling(-1), ArrowRight: sibling(1),
            ArrowUp: () => this.moveTo(this.cursor.parent),
            ArrowDown: () => this.moveTo(this.cursor.children[0]),
            Enter: () => this.open(this.cursor),
        });
        view.addEventListener("click", (event) => this.open(this.frameOf.get(event.target)));
        view.addEventListener("mousemove", (event) => {
            this.describe(this.frameOf.get(event.target), event);
        });
        view.addEventListener("mouseleave", hideTooltip);
        view.addEventListener("blur", hideTooltip);
        byId("reset").addEventListener("click", () => this.zoom(this.root));
        addEventListener("resize", () => this.draw());
        onChange("selection", () => this.mark());
        onChange("search", () => this.mark());
    }

    /** @param {Frame} frame */
    zoom(frame) {
        this.focus = frame;
        this.cursor = frame;
        byId("reset").hidden = frame === this.root;
        this.view.scrollTop = 0;
        this.draw();
    }

    /** @param {Frame} [frame] */
    open(frame) {
        if (!frame) return;
        hideTooltip();
        this.zoom(frame);
        if (!frame.isProgram) select(frame.label);
    }

    /** Moves the keyboard's cursor, and zooms if only that shows it. @param {Frame} [frame] */
    moveTo(frame) {
        if (!frame) return;
        if (!this.boxes.has(frame)) this.zoom(frame);
        this.cursor = frame;
        this.mark();
        this.boxes.get(frame).scrollIntoView({block: "nearest"});
        const {left, bottom} = this.boxes.get(frame).getBoundingClientRect();
        this.describe(frame, {x: left, y: bottom - 10});
    }

    /** @param {Frame|undefined} frame @param {{x: number, y: number}} place */
    describe(frame, place) {
        if (!frame) {
            hideTooltip();
            return;
        }
        const cost = (heading, size) => `${heading} ${formatCost(size)} (${formatShare(size)})`;
        const hasGaps = frame.isProgram && !data.isSampled && !data.isCounted;
        const own = hasGaps ? "Between intervals" : "Self";
        const lines = [cost("Total", frame.total), cost(own, frame.self)];
        const counted = frame.isProgram ? "run" : "call";
        if (frame.count) lines.push(countOf(frame.count, data.isSampled ? "sample" : counted));
        if (changeOfFrame(frame))
            lines.push(`Self change of this label: ${formatChange(changeOfFrame(frame))}`);
        showTooltip(place, nameOfFrame(frame), lines);
    }

    /** @param {string} className @param {number} row @param {number} start @param {number} cost */
    addBox(className, row, start, cost) {
        const box = add(byId("frames"), "div", `frame ${className}`);
        box.style.top = `${row * FLAME.rowHeight}px`;
        box.style.left = `${100 * start / this.focus.total}%`;
        box.style.width = `${100 * cost / this.focus.total}%`;
        this.rows = Math.max(this.rows, row + 1);
        return box;
    }

    /** @param {Frame} frame @param {number} row @param {number} start */
    addFrame(frame, row, start) {
        const cost = Math.min(frame.total, this.focus.total);
        const change = changeOfFrame(frame);
        const isPlain = frame.isProgram || (data.changes && !change);
        const box = this.addBox(isPlain ? "plain" : "", row, start, cost);
        box.style.setProperty("--hue", hueOf(frame.label));
        if (change) {
            box.classList.add("changed");
            box.style.setProperty("--hue", change > 0 ? "6" : "200");
            box.style.setProperty("--strength", Math.sqrt(Math.abs(change) / this.largestChange));
        }
        if (cost >= FLAME.leastTextWidth * this.costPerPixel) box.textContent = nameOfFrame(frame);
        this.boxes.set(frame, box);
        this.frameOf.set(box, frame);
        return box;
    }

    draw() {
        this.costPerPixel = this.focus.total / Math.max(this.view.clientWidth, 1);
        this.rows = 0;
        this.boxes.clear();
        byId("frames").textContent = "";
        const ancestors = [];
        for (let up = this.focus.parent; up && ancestors.length < FLAME.ancestors; up = up.parent)
            ancestors.unshift(up);
        ancestors.forEach((frame, row) => this.addFrame(frame, row, 0).classList.add("ancestor"));

        const queue = [{frame: this.focus, row: ancestors.length, start: 0}];
        for (const {frame, row, start} of queue) { // It grows meanwhile: breadth first.
            this.addFrame(frame, row, start);
            let drawn = 0;
            for (const child of frame.children) {
                if (child.total < FLAME.leastWidth * this.costPerPixel) break;
                if (queue.length >= FLAME.boxLimit) break;
                queue.push({frame: child, row: row + 1, start: start + drawn});
                drawn += child.total;
            }
            const rest = frame.total - frame.self - drawn;
            if (rest >= this.costPerPixel) this.addBox("rest", row + 1, start + drawn, rest);
        }
        byId("frames").style.height = `${this.rows * FLAME.rowHeight}px`;
        this.mark();
    }

    mark() {
        for (const [frame, {classList}] of this.boxes) {
            const isSelected = state.isChosen && !frame.isProgram && frame.label === state.selected;
            classList.toggle("selected", isSelected);
            classList.toggle("faded", Boolean(state.matches) && !state.matches[frame.label]);
            classList.toggle("cursor", frame === this.cursor);
        }
    }
}

/** @returns {() => void} What resets the zoom. */
function startFlameGraph() {
    if (!data.run.total) {
        byId("flame").hidden = true;
        const missing = data.isSampled ? "samples of any weight" : "intervals of any length";
        setNote("flame-note", `There is nothing to draw: the run has no ${missing}.`);
        return () => undefined;
    }
    setNote("flame-note",
        data.changes && "Widths are of the run after. Red labels gained self cost, and blue ones " +
            "lost some.",
        "Hatched boxes stand for frames that need more zoom.",
        data.omittedFrames && `Left out: the ${countOf(data.omittedFrames, "narrowest frame")}.`);
    const graph = new FlameGraph();
    return () => graph.zoom(graph.root);
}

// The flame graph. Only the boxes of the rows in sight become elements, so drawing takes the same
// time however many stacks there are.
import {
    add,
    byId,
    emptied,
    fitName,
    hideTooltip,
    makeSwitch,
    onKeys,
    setColour,
    setNote,
    showTooltip,
} from "./elements.js";
import {findZoom, layOut, restOf, topOf, zoomText} from "./flame_layout.js";
import {countOf, formatChange} from "./format.js";
import {findHolders, makeRoot} from "./frames.js";
import {labels} from "./payload.js";
import {shown, update, view, watch} from "./state.js";

/**
 * @typedef {import("./flame_layout.js").Box} Box
 * @typedef {import("./frames.js").Frame} Frame
 */

const ROW_HEIGHT = 19;
const CHARACTER_WIDTH = 6.5;
const SPARE_ROWS = 6;
const NAMES_IN_TOOLTIP = 6;

/** @param {Box} box @returns {[heading: string, lines: string[]]} */
function describeRest(box) {
    const {costs, emphasis} = shown;
    const children = box.frame.children.slice(box.skipped);
    const isMarked = (/** @type {Frame} */ {part}) =>
        Number(part.isCode && emphasis?.[part.label]) || 0;
    const named = [...children]
        .sort((left, right) => isMarked(right) - isMarked(left))
        .slice(0, NAMES_IN_TOOLTIP);
    const {rest} = box.frame.part;
    return [
        `${countOf(children.length, "narrow frame")} under ${box.frame.name.slice(0, 200)}`,
        [
            `Total ${costs.format(restOf(box))} (${costs.share(restOf(box))})`,
            ...named.map(({part}) => `${costs.format(part.total)} ${fitName(part.label, 60)}`),
            children.length > named.length ? `and ${children.length - named.length} more` : "",
            rest ? `${costs.format(rest)} is in stacks that the page leaves out` : "",
        ].filter(Boolean),
    ];
}

/** @param {Frame} frame @returns {[heading: string, lines: string[]]} */
function describeFrame(frame) {
    const {costs} = shown;
    const {part, earlier} = frame;
    /** @type {(heading: string, key: "total"|"self") => string} */
    const cost = (heading, key) =>
        `${heading} ${costs.format(part[key])} (${costs.share(part[key])})` +
        (earlier ? `, change ${formatChange(part[key] - earlier[key], costs.format)}` : "");
    const hasGaps = !part.isCode && costs.facts.source === "intervals";
    const lines = view.inverted
        ? [cost("Self cost by this path", "total")]
        : [cost("Total", "total"), cost(hasGaps ? "Between intervals" : "Self", "self")];
    if (part.count && (costs.isSampled || !view.inverted))
        lines.push(countOf(part.count, costs.isSampled ? "sample" : "call"));
    if (earlier === null) lines.push("New in this run");
    if (frame.gone) lines.push(`Gone from under it: ${costs.format(frame.gone)}`);
    return [part.isCode ? fitName(part.label, 200) : frame.name, lines];
}

export class FlameGraph {
    constructor() {
        this.element = byId("flame");
        this.root = makeRoot(shown.costs, null, false);
        this.zoom = findZoom(this.root, "");
        this.boxes = /** @type {Box[]} */ ([]);
        /**
         * Those that have the search's matches or the selected label.
         * @type {Set<Box>}
         */
        this.marked = new Set();
        /** @type {Map<EventTarget|null, Box>} */
        this.boxOf = new Map();
        /**
         * The keyboard's.
         * @type {Box|undefined}
         */
        this.cursor = undefined;
        this.pixels = 1;
        this.largestChange = 1;
        this.listen();
        const showDirection = makeSwitch(
            "directions",
            [
                ["", "Top down"],
                ["1", "Inverted"],
            ],
            (inverted) => update({inverted, zoom: ""}),
        );
        watch(["costs", "inverted"], () => {
            showDirection(view.inverted && "1");
            this.root = makeRoot(shown.costs, shown.before, Boolean(view.inverted));
            this.explain();
        });
        watch(["costs", "inverted", "zoom"], () => {
            this.element.scrollTop = 0;
            this.arrange();
        });
        watch(["costs", "inverted", "zoom", "label", "search"], () => this.mark(true));
    }

    listen() {
        const {element} = this;
        onKeys(element, {
            ArrowLeft: () => this.moveAlong(-1),
            ArrowRight: () => this.moveAlong(1),
            ArrowUp: () => this.moveUp(),
            ArrowDown: () => this.moveDown(),
            Enter: () => this.open(this.cursor),
        });
        element.addEventListener("click", (event) => this.open(this.boxOf.get(event.target)));
        element.addEventListener("mousemove", (event) =>
            this.describe(this.boxOf.get(event.target), event),
        );
        element.addEventListener("mouseleave", hideTooltip);
        element.addEventListener("blur", hideTooltip);
        element.addEventListener("scroll", () => this.draw());
        byId("reset").onclick = () => update({zoom: ""});
        new ResizeObserver(() => {
            if (this.pixels === Math.max(element.clientWidth, 1) || !this.boxes.length) return;
            this.arrange();
            this.mark(false);
        }).observe(element);
    }

    explain() {
        const {
            costs: {facts},
            before,
        } = shown;
        byId("flame").hidden = byId("places").hidden = !facts.total;
        const missing = facts.source === "intervals" ? "intervals of any length" : "costs";
        const colours = view.inverted
            ? "Red paths grew, and blue ones fell."
            : "Red frames gained own cost, and blue ones lost some.";
        setNote(
            "flame-note",
            !facts.total &&
                `There is nothing to draw: the ${shown.range ? "range" : "run"} has no ${missing}.`,
            before?.hasStacks && `Widths are of the run after. ${colours}`,
            before && !before.hasStacks && "This is the run after: a saved summary has no stacks.",
            view.inverted && "Each function is as wide as its self cost, above its callers.",
            facts.omittedFrames &&
                `Left out: the ${countOf(facts.omittedFrames, "narrowest frame")}.`,
        );
    }

    arrange() {
        this.pixels = Math.max(this.element.clientWidth, 1);
        this.zoom = findZoom(this.root, view.zoom);
        this.boxes = this.root.part.total ? layOut(this.root, this.zoom, this.pixels) : [];
        this.cursor = this.boxes.find((box) => box.frame === this.zoom.frame);
        this.largestChange = this.boxes.reduce(
            (most, box) => Math.max(most, Math.abs(this.changeOf(box))),
            1,
        );
        byId("reset").hidden = !view.zoom;
        byId("frames").style.height =
            `${((this.boxes[this.boxes.length - 1]?.row ?? 0) + 1) * ROW_HEIGHT}px`;
    }

    /** @param {Box} box */
    changeOf({frame, skipped, isAncestor}) {
        const isInverted = Boolean(view.inverted);
        if (!shown.before || skipped >= 0 || (isInverted && (isAncestor || !frame.parent)))
            return 0;
        return frame.findChange(isInverted);
    }

    /** @param {boolean} shouldReveal Whether to scroll to the widest mark, if none is in sight. */
    mark(shouldReveal) {
        const {costs, emphasis} = shown;
        const holds = emphasis && findHolders(costs, emphasis, Boolean(view.inverted));
        const marked = !holds
            ? []
            : this.boxes.filter(({frame, skipped}) =>
                skipped < 0
                    ? frame.part.isCode && emphasis[frame.part.label]
                    : frame.children.slice(skipped).some(holds),
            );
        this.marked = new Set(marked);
        const {scrollTop, clientHeight} = this.element;
        const isInSight = (/** @type {Box} */ {row}) =>
            row * ROW_HEIGHT >= scrollTop && (row + 1) * ROW_HEIGHT <= scrollTop + clientHeight;
        if (shouldReveal && marked.length && !marked.some(isInSight)) {
            const widest = marked.reduce((most, box) => (box.width > most.width ? box : most));
            this.element.scrollTop =
                (widest.row - Math.floor((clientHeight / ROW_HEIGHT) * 0.7)) * ROW_HEIGHT;
        }
        this.drawPlaces(marked.filter((box) => !box.isAncestor));
        hideTooltip();
        this.draw();
    }

    /**
     * A strip above the graph shows where the marks are, at any depth.
     * @param {Box[]} marked
     */
    drawPlaces(marked) {
        const strip = emptied("places");
        const spans = /** @type {{left: number, right: number}[]} */ ([]);
        for (const {left, width} of [...marked].sort((one, other) => one.left - other.left)) {
            const last = spans[spans.length - 1];
            if (last && left < last.right + 1 / this.pixels)
                last.right = Math.max(last.right, left + width);
            else spans.push({left, right: left + width});
        }
        for (const {left, right} of spans) this.place(add(strip, "i"), left, right - left);
    }

    /** @param {HTMLElement} element @param {number} left @param {number} width */
    place(element, left, width) {
        element.style.left = `${100 * Math.min(left, 1 - 3 / this.pixels)}%`;
        element.style.width = `${100 * width}%`;
    }

    /** @param {HTMLElement} element @param {Box} box */
    dress(element, box) {
        const {frame, width} = box;
        const change = this.changeOf(box);
        const {label, isCode} = frame.part;
        if (change) {
            element.classList.add("changed", change > 0 ? "grew" : "fell");
            element.style.setProperty(
                "--strength",
                String(Math.sqrt(Math.abs(change) / this.largestChange)),
            );
        } else if (isCode && !shown.before?.hasStacks) {
            setColour(element, label);
        } else {
            element.classList.add("plain");
        }
        const room = (width * this.pixels) / CHARACTER_WIDTH;
        if (room > 4) element.textContent = isCode ? fitName(label, room - 1) : frame.name;
        element.classList.toggle("ancestor", box.isAncestor);
        element.classList.toggle("selected", isCode && label === shown.selected);
    }

    draw() {
        const parent = emptied("frames");
        const {scrollTop, clientHeight} = this.element;
        const [first, last] = [
            scrollTop / ROW_HEIGHT - SPARE_ROWS,
            (scrollTop + clientHeight) / ROW_HEIGHT + SPARE_ROWS,
        ];
        this.boxOf.clear();
        for (const box of this.boxes) {
            const isMarked = this.marked.has(box);
            if (box.row < first || box.row > last) continue;
            if (box.width * this.pixels < 1 && !isMarked && box !== this.cursor) continue;
            const element = add(parent, "div", box.skipped < 0 ? "frame" : "frame rest");
            element.style.top = `${box.row * ROW_HEIGHT}px`;
            this.place(element, box.left, box.width);
            if (box.skipped < 0) this.dress(element, box);
            element.classList.toggle("marked", isMarked);
            element.classList.toggle("faded", Boolean(shown.matches) && !isMarked);
            element.classList.toggle("cursor", box === this.cursor);
            this.boxOf.set(element, box);
        }
    }

    /** @param {Box} [box] */
    open(box) {
        if (!box || (box.skipped >= 0 && !box.frame.children[box.skipped])) return;
        const {part} = box.frame;
        const isTop = box.skipped < 0 && box.frame === topOf(this.root);
        update({
            zoom: isTop ? "" : zoomText(box),
            label: box.skipped < 0 && part.isCode ? labels[part.label] : view.label,
        });
    }

    /** @param {Box|undefined} box @param {{x: number, y: number}} place */
    describe(box, place) {
        if (box)
            showTooltip(place, ...(box.skipped < 0 ? describeFrame(box.frame) : describeRest(box)));
        else hideTooltip();
    }

    /** @param {Box} [box] */
    moveTo(box) {
        if (!box) return;
        this.cursor = box;
        const {element} = this;
        const top = box.row * ROW_HEIGHT;
        element.scrollTop = Math.max(
            Math.min(element.scrollTop, top),
            top + ROW_HEIGHT - element.clientHeight,
        );
        this.draw();
        const corner = byId("frames").getBoundingClientRect();
        this.describe(box, {
            x: corner.left + box.left * this.pixels,
            y: corner.top + top + ROW_HEIGHT / 2,
        });
    }

    /** @param {number} step */
    moveAlong(step) {
        const row = this.boxes.filter((box) => box.row === this.cursor?.row);
        this.moveTo(row[row.findIndex((box) => box === this.cursor) + step]);
    }

    moveUp() {
        const {cursor} = this;
        const parent = cursor && (cursor.skipped < 0 ? cursor.frame.parent : cursor.frame);
        const box = this.boxes.find(({frame, skipped}) => frame === parent && skipped < 0);
        if (!box && cursor?.isAncestor) this.open(cursor);
        this.moveTo(box);
    }

    moveDown() {
        const {cursor} = this;
        this.moveTo(
            this.boxes.find(
                ({frame, skipped}) =>
                    cursor?.skipped === -1 && (skipped < 0 ? frame.parent : frame) === cursor.frame,
            ),
        );
    }
}

// Zoom, search, the keyboard and the tooltip of a flame graph. Everything comes from the frames
// that flamegraph.c drew, parents first and left to right, and labels are only ever set as text.
import {digestOf, followAddress, writeAddress} from "./address.js";
import {add, byId, controls, fitHeader, hideTooltip, showTooltip} from "./overlay.js";
import {parseQuery} from "./query.js";

/**
 * @typedef {object} Frame
 * @property {SVGSVGElement} element
 * @property {SVGTextElement} text
 * @property {string} label
 * @property {string[]} details
 * @property {number} start The cost to its left.
 * @property {number} end
 * @property {number} y
 * @property {Frame|undefined} parent
 * @property {Frame[]} children
 */

const LABEL_PADDING = 9;
const LEAST_MATCH_WIDTH = 3;

const container = /** @type {SVGSVGElement} */ (byId("frames"));
const hasOmissions = container.dataset.omitted !== "0";

function readFrames() {
    const path = /** @type {Frame[]} */ ([]);
    return Array.from(container.querySelectorAll("svg"), (element) => {
        const [label, ...details] = (element.querySelector("title")?.textContent ?? "").split("\n");
        element.setAttribute("aria-label", [label, ...details].join(", "));
        const [start, y] = [Number(element.dataset.start), Number(element.getAttribute("y"))];
        while (path.length && path[path.length - 1].y >= y) path.pop();
        /** @type {Frame} */
        const frame = {
            element,
            label,
            details,
            start,
            y,
            end: start + Number(element.dataset.total),
            text: /** @type {SVGTextElement} */ (element.querySelector("text")),
            parent: path[path.length - 1],
            children: [],
        };
        frame.parent?.children.push(frame);
        path.push(frame);
        return frame;
    });
}

const frames = readFrames();
/** The root and the programs are no functions, so a search leaves them out. */
const functions = frames.filter(({element}) => !element.dataset.program);
/** @type {Map<unknown, Frame>} */
const frameOf = new Map(frames.map((frame) => [frame.element, frame]));
let [focus, cursor] = [frames[0], frames[0]];
let matches = /** @type {Set<Frame>} */ (new Set());

const ruler = /** @type {CanvasRenderingContext2D} */ (
    add(document.createDocumentFragment(), "canvas").getContext("2d")
);
ruler.font = `${getComputedStyle(container).fontSize} ${getComputedStyle(container).fontFamily}`;

/** @param {Frame} frame @param {number} room */
function fit({label, text: element}, room) {
    const fits = (/** @type {string} */ text) => ruler.measureText(text).width <= room;
    if (room < 12) return "";
    if (fits(label)) return label;
    const short = element.dataset.short ?? label;
    if (fits(short)) return short;
    const characters = Array.from(short);
    const cut = (/** @type {number} */ length) => characters.slice(0, length).join("") + "…";
    let [low, high] = [0, characters.length];
    while (high - low > 1) {
        const middle = (low + high) >> 1;
        if (fits(cut(middle))) low = middle;
        else high = middle;
    }
    return low < 2 ? "" : cut(low);
}

/** A match that is too narrow to see grows to the left, over frames that were drawn before it. */
function place(/** @type {Frame} */ frame, /** @type {number} */ pixels) {
    const span = focus.end - focus.start;
    const end = Math.min(frame.end, focus.end);
    const share = (end - Math.max(frame.start, focus.start)) / span;
    if (frame.element.classList.toggle("hidden", share <= 0)) return;
    const width = matches.has(frame) ? Math.max(share, LEAST_MATCH_WIDTH / pixels) : share;
    frame.element.classList.toggle("ancestor", frame.y < focus.y);
    frame.element.setAttribute("x", `${100 * Math.max((end - focus.start) / span - width, 0)}%`);
    frame.element.setAttribute("width", `${100 * width}%`);
    frame.text.textContent = fit(frame, share * pixels - LABEL_PADDING);
}

/** @param {Iterable<Frame>} changed */
function draw(changed = frames) {
    controls.reset.hidden = focus === frames[0];
    fitHeader(container);
    const pixels = container.width.baseVal.value;
    for (const frame of changed) place(frame, pixels);
}

function highlight() {
    const query = controls.search.value;
    const isMatch = parseQuery(
        query,
        functions.map(({label}) => label),
    );
    const earlier = matches;
    matches = new Set(query ? functions.filter(({label}) => isMatch(label)) : []);
    earlier.forEach(({element}) => element.classList.remove("match"));
    let [covered, coveredUntil] = [0, 0];
    for (const {element, start, end} of matches) {
        element.classList.add("match");
        if (start < coveredUntil) continue; // A match within a match counts once.
        covered += end - start;
        coveredUntil = end;
    }
    container.classList.toggle("searching", query !== "");
    const percent = ((100 * covered) / frames[0].end).toFixed(2);
    const verdict = covered
        ? `Matched ${hasOmissions ? "at least " : ""}${percent}% of the total`
        : `No match${hasOmissions ? " among the frames drawn" : ""}`;
    controls.matched.textContent = query ? verdict : "";
    draw([...earlier, ...matches]);
}

/** @param {string} [gesture] */
function remember(gesture) {
    const path = [];
    for (let frame = focus; frame.parent; frame = frame.parent) path.push(digestOf(frame.label));
    writeAddress({zoom: path.reverse().join("."), search: controls.search.value}, gesture);
}

/** @param {Frame} frame */
function setCursor(frame) {
    cursor.element.classList.remove("cursor");
    cursor = frame;
    cursor.element.classList.add("cursor");
}

/** @param {Frame} frame */
function zoom(frame) {
    focus = frame;
    setCursor(frame);
    hideTooltip();
    draw();
}

/** @param {Frame} [frame] */
function open(frame) {
    if (!frame || frame === focus) return;
    zoom(frame);
    remember();
}

/** @param {Frame} frame @param {{x: number, y: number}} point */
function describe(frame, point) {
    // Or the browser would show its own tooltip as well. Chromium takes minutes to remove the
    // titles of all frames of a large graph.
    frame.element.querySelector("title")?.remove();
    showTooltip(point, frame.label, frame.details);
}

/** @param {Frame} frame */
function isInSight(frame) {
    return frame.start < focus.end && frame.end > focus.start;
}

/** @param {Frame[]} candidates */
function findWidest(candidates) {
    return candidates.sort((left, right) => right.end - right.start - (left.end - left.start))[0];
}

/** @param {Frame} [frame] */
function moveTo(frame) {
    if (!frame) return;
    if (!isInSight(frame)) open(frames[0]);
    setCursor(frame);
    container.focus({preventScroll: true});
    const box = frame.element.querySelector("rect");
    box?.scrollIntoView({block: "nearest"});
    const {left = 0, bottom = 0} = box?.getBoundingClientRect() ?? {};
    describe(frame, {x: left, y: bottom - 10});
}

/** @param {number} step */
function moveAlong(step) {
    const row = frames.filter((frame) => frame.y === cursor.y && isInSight(frame));
    moveTo(row[row.indexOf(cursor) + step]);
}

/** @param {KeyboardEvent} event @returns {(() => void)|undefined} */
function findAction({key, target, ctrlKey, metaKey, altKey}) {
    const {search} = controls;
    if (key === "Escape") {
        return () => {
            search.blur();
            if (!search.value && focus === frames[0]) return;
            search.value = "";
            highlight();
            zoom(frames[0]);
            remember();
        };
    }
    if (target === search)
        return ["Enter", "ArrowDown"].includes(key)
            ? () => moveTo(findWidest([...matches]))
            : undefined;
    if (key === "/" || (key === "f" && (ctrlKey || metaKey))) {
        return () => {
            search.select();
            search.focus();
        };
    }
    if (target !== container || ctrlKey || metaKey || altKey) return undefined;
    return {
        ArrowLeft: () => moveAlong(-1),
        ArrowRight: () => moveAlong(1),
        ArrowUp: () => moveTo(cursor.parent),
        ArrowDown: () => moveTo(findWidest(cursor.children.filter(isInSight))),
        Enter: () => open(cursor),
    }[key];
}

/** @param {Event} event */
function frameAt({target}) {
    return frameOf.get(/** @type {Node} */ (target).parentNode);
}

container.setAttribute("tabindex", "0");
container.setAttribute("role", "application");
container.addEventListener("click", (event) => open(frameAt(event)));
container.addEventListener("mousemove", (event) => {
    const frame = frameAt(event);
    if (frame) describe(frame, event);
    else hideTooltip();
});
container.addEventListener("mouseleave", hideTooltip);
container.addEventListener("blur", hideTooltip);
controls.reset.addEventListener("click", () => open(frames[0]));
controls.search.addEventListener("input", () => {
    highlight();
    remember("search");
});
addEventListener("keydown", (event) => {
    const action = findAction(event);
    if (action) event.preventDefault();
    action?.();
});
addEventListener("wheel", hideTooltip, {passive: true});
addEventListener("resize", () => draw());

followAddress((view) => {
    controls.search.value = view.get("search") ?? "";
    highlight();
    zoom(
        (view.get("zoom") ?? "")
            .split(".")
            .reduce(
                (frame, digest) =>
                    frame.children.find(({label}) => digestOf(label) === digest) ?? frame,
                frames[0],
            ),
    );
});

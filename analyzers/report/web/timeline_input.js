// The timeline under the mouse, a finger and the keyboard.
import {byId, hideTooltip, onKeys, showTooltip} from "./elements.js";
import {findMark} from "./lanes.js";
import {chosenRange, findRangeObstacle} from "./loader.js";
import {labels} from "./payload.js";
import {select, spanText, update} from "./state.js";
import {describeMark} from "./timeline_text.js";

/**
 * @typedef {import("./timeline.js").TimelineView} TimelineView
 * @typedef {import("./timeline.js").Hit} Hit
 */

/** In pixels: how near the mouse must come, and how far it must move to drag. */
const REACH = 4;
const ZOOM_STEP = 2;

/** @param {TimelineView} view */
function timePerPixel({window: {from, to}, canvas}) {
    return (to - from) / canvas.clientWidth;
}

/** @param {TimelineView} view @param {MouseEvent} event */
function timeAt(view, event) {
    const x = event.clientX - view.canvas.getBoundingClientRect().left;
    return (
        view.window.from + Math.max(Math.min(x, view.canvas.clientWidth), 0) * timePerPixel(view)
    );
}

/** @param {TimelineView} view @param {Hit["row"]} row @param {number} time */
function findNearest(view, row, time) {
    const marks = view.timeline.marksOf(row.key, row.kind, row.depth);
    const index = findMark(marks, time);
    const [earlier, later] = [marks[index - 1], marks[index]];
    const isEarlier =
        earlier &&
        (!later ||
            (later.start > time &&
                (row.kind === "values" || time - earlier.end < later.start - time)));
    return isEarlier ? earlier : later;
}

/** @param {TimelineView} view @param {MouseEvent} event @returns {?Hit} */
function hitAt(view, event) {
    const y = event.clientY - view.scroller.getBoundingClientRect().top + view.scroller.scrollTop;
    const row = view.layout?.rows.find(({top, height}) => top <= y && y <= top + height + 1);
    const time = timeAt(view, event);
    const mark = row && findNearest(view, row, time);
    if (!mark) return null;
    const distance = Math.max(mark.start - time, row.kind === "values" ? 0 : time - mark.end);
    return distance <= REACH * timePerPixel(view) ? {row, mark} : null;
}

/**
 * Makes a mark the range, and shows it.
 * @param {TimelineView} view
 * @param {?Hit} hit
 */
function enter(view, hit) {
    if (!hit) return;
    const {start, end, label} = hit.mark;
    const range = findRangeObstacle()
        ? {}
        : {range: spanText({from: start, to: Math.max(end, start + 1)})};
    update({...range, label: labels[label] ?? ""}, "window");
    view.show({from: start - (end - start) / 20, to: end + (end - start) / 20}, "window");
}

/**
 * What a drag from here does at each move: it pans, moves an edge of the range, or selects one.
 * @param {TimelineView} view
 * @param {PointerEvent} start
 * @returns {(event: PointerEvent) => void}
 */
function beginDrag(view, start) {
    const [{from, to}, scale] = [view.window, timePerPixel(view)];
    if (
        start.shiftKey ||
        start.button === 1 ||
        start.currentTarget !== view.canvas ||
        findRangeObstacle()
    ) {
        return ({clientX}) => {
            const step = (start.clientX - clientX) * scale;
            view.show({from: from + step, to: to + step}, "window");
        };
    }
    const range = chosenRange();
    const edges = range ? [range.from, range.to] : [];
    const edge = edges.findIndex((time) => Math.abs(time - timeAt(view, start)) <= REACH * scale);
    const grain = 10 ** Math.max(Math.floor(Math.log10(scale)), 0);
    /**
     * The window's ends take in all that is in sight.
     * @param {PointerEvent} event
     */
    const roundAt = (event) => {
        const time = timeAt(view, event);
        const round = time >= to - scale ? Math.ceil : Math.floor;
        return round(time / grain) * grain;
    };
    const anchor = edge < 0 ? roundAt(start) : edges[1 - edge];
    return (event) => {
        view.draft = {from: Math.min(anchor, roundAt(event)), to: Math.max(anchor, roundAt(event))};
        view.draw();
    };
}

/** @param {TimelineView} view @param {HTMLElement} element */
function listenToDrags(view, element) {
    /** @type {?{start: PointerEvent, move: (event: PointerEvent) => void, hasMoved: boolean}} */
    let drag = null;
    element.addEventListener("pointerdown", (start) => {
        if (start.button > 1) return;
        drag = {start, move: beginDrag(view, start), hasMoved: false};
        element.setPointerCapture(start.pointerId);
    });
    element.addEventListener("pointermove", (event) => {
        if (drag && Math.abs(event.clientX - drag.start.clientX) > REACH) drag.hasMoved = true;
        const hit = drag?.hasMoved || element !== view.canvas ? null : hitAt(view, event);
        if (hit) showTooltip(event, ...describeMark(view.timeline, hit.row, hit.mark));
        else hideTooltip();
        if (drag?.hasMoved) drag.move(event);
    });
    /** @param {PointerEvent} event */
    const finish = (event) => {
        const {draft} = view;
        const isDone = event.type === "pointerup";
        const hit =
            isDone && drag && !drag.hasMoved && element === view.canvas && hitAt(view, event);
        [drag, view.draft, view.cursor] = [null, null, null];
        if (isDone && draft && draft.from < draft.to) update({range: spanText(draft)});
        if (hit) select(hit.mark.label);
        view.draw();
    };
    element.addEventListener("pointerup", finish);
    element.addEventListener("pointercancel", finish);
    element.addEventListener("pointerleave", hideTooltip);
    element.addEventListener(
        "wheel",
        (event) => {
            const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 40;
            const sideways = event.shiftKey ? event.deltaX || event.deltaY : event.deltaX;
            hideTooltip();
            if (event.shiftKey || Math.abs(sideways) > Math.abs(event.deltaY))
                view.pan((sideways * unit) / view.canvas.clientWidth);
            else if (event.ctrlKey || event.metaKey || element !== view.canvas)
                view.zoom(
                    ZOOM_STEP ** Math.max(Math.min((event.deltaY * unit) / 100, 1), -1),
                    timeAt(view, event),
                );
            else return;
            event.preventDefault();
        },
        {passive: false},
    );
}

/** Puts the keyboard's cursor on a mark, and brings that in sight. */
function moveCursor(/** @type {TimelineView} */ view, /** @type {Hit} */ {row, mark}) {
    const {
        scroller,
        window: {from, to},
    } = view;
    view.cursor = {row, mark};
    if (mark.end < from || mark.start > to) view.pan((mark.start - (from + to) / 2) / (to - from));
    scroller.scrollTop = Math.max(
        Math.min(scroller.scrollTop, row.top - 2),
        row.top + row.height + 2 - scroller.clientHeight,
    );
    view.draw();
    const corner = view.canvas.getBoundingClientRect();
    showTooltip(
        {
            x: corner.left + Math.max(view.painter.xOf(mark.start), 0),
            y: corner.top + row.top - scroller.scrollTop,
        },
        ...describeMark(view.timeline, row, mark),
    );
}

/**
 * The middle of what is in sight of the cursor.
 * @param {TimelineView} view
 */
function cursorTime({cursor, window: {from, to}}) {
    return cursor
        ? (Math.max(cursor.mark.start, from) + Math.min(cursor.mark.end, to)) / 2
        : undefined;
}

/** @param {TimelineView} view @param {number} step */
function moveAcross(view, step) {
    const rows = view.layout?.rows ?? [];
    const {cursor} = view;
    const time = cursorTime(view) ?? view.window.from;
    for (let at = cursor ? rows.indexOf(cursor.row) + step : 0; rows[at]; at += cursor ? step : 1) {
        const mark = findNearest(view, rows[at], time);
        if (!mark) continue;
        moveCursor(view, {row: rows[at], mark});
        return;
    }
}

/** @param {TimelineView} view @param {number} step */
function moveAlong(view, step) {
    if (!view.cursor) {
        moveAcross(view, 1);
        return;
    }
    const {row, mark} = view.cursor;
    const marks = view.timeline.marksOf(row.key, row.kind, row.depth);
    const index = marks.includes(mark) ? marks.indexOf(mark) : findMark(marks, mark.start);
    if (marks.length)
        moveCursor(view, {row, mark: marks[Math.max(Math.min(index + step, marks.length - 1), 0)]});
}

/** @param {TimelineView} view */
function listenToKeys(view) {
    /** @type {(step: number) => (event: KeyboardEvent) => void} */
    const sideways = (step) => (event) =>
        event.shiftKey ? view.pan(step / 4) : moveAlong(view, step);
    const zoomIn = () => view.zoom(1 / ZOOM_STEP, cursorTime(view));
    const zoomOut = () => view.zoom(ZOOM_STEP, cursorTime(view));
    onKeys(byId("timeline"), {
        "ArrowLeft": sideways(-1),
        "ArrowRight": sideways(1),
        "ArrowUp": () => moveAcross(view, -1),
        "ArrowDown": () => moveAcross(view, 1),
        "Home": () => moveAlong(view, -Infinity),
        "End": () => moveAlong(view, Infinity),
        "+": zoomIn,
        "=": zoomIn,
        "w": zoomIn,
        "-": zoomOut,
        "s": zoomOut,
        "a": () => view.pan(-1 / 4),
        "d": () => view.pan(1 / 4),
        "0": () => view.show(view.whole),
        "Enter": () => view.cursor && select(view.cursor.mark.label),
        "r": () => enter(view, view.cursor),
        " ": () => {
            const {cursor} = view;
            if (!cursor) return;
            view.toggle(cursor.row.track);
            const row = view.layout?.rows.find(
                ({track}) => track.keys[0] === cursor.row.track.keys[0],
            );
            const mark = row && findNearest(view, row, cursor.mark.start);
            if (mark) moveCursor(view, {row, mark});
        },
    });
    byId("timeline").addEventListener("blur", () => {
        view.cursor = null;
        hideTooltip();
        view.draw();
    });
}

/** @param {TimelineView} view */
export function listenToTimeline(view) {
    listenToDrags(view, view.canvas);
    listenToDrags(view, byId("ruler"));
    listenToKeys(view);
    view.canvas.addEventListener("dblclick", (event) => enter(view, hitAt(view, event)));
    byId("zoom-in").onclick = () => view.zoom(1 / ZOOM_STEP);
    byId("zoom-out").onclick = () => view.zoom(ZOOM_STEP);
    byId("fit").onclick = () => view.show(view.whole);
    byId("closer").onclick = () => view.show(chosenRange() ?? view.whole);
}

// The timeline: which part of the run it shows, its tracks, and the detail that it fetches.
import {add, byId, emptied, hideTooltip, setNote} from "./elements.js";
import {countOf, formatExactTime} from "./format.js";
import {findMark, overviewOf, Timeline} from "./lanes.js";
import {chosenMode, chosenRange, findRangeObstacle} from "./loader.js";
import {page} from "./payload.js";
import {ask, isServed, oneAtATime} from "./server.js";
import {parseSpan, shown, shownRun, showsChanges, spanText, update, view, watch} from "./state.js";
import {TimelineLayout} from "./timeline_layout.js";
import {NOTABLE_FOLD_WIDTH, TimelinePainter} from "./timeline_painter.js";
import {drawLegend, drawRuler} from "./timeline_text.js";

/**
 * @typedef {import("./state.js").Span} Span
 * @typedef {{row: import("./timeline_layout.js").TimelineRow, mark: import("./lanes.js").Mark}} Hit
 */

const SHORTEST_WINDOW = 10;
/** Detail is fetched for a window on either side too, so that a pan has something to show. */
const FETCHED_WINDOWS = 3;

export class TimelineView {
    constructor() {
        this.scroller = byId("tracks");
        this.canvas = /** @type {HTMLCanvasElement} */ (byId("canvas"));
        this.painter = new TimelinePainter(this.canvas);
        /**
         * Null while the run has nothing to show.
         * @type {?TimelineLayout}
         */
        this.layout = null;
        /** @type {?{timeline: Timeline, span: Span, run: number}} */
        this.detail = null;
        /**
         * The range that is being dragged.
         * @type {?Span}
         */
        this.draft = null;
        /**
         * The keyboard's.
         * @type {?Hit}
         */
        this.cursor = null;
        this.fetchDetail = oneAtATime([byId("timeline-card")], () => this.askForDetail());

        watch(["run", "lanes"], () => this.arrange());
        watch(["run", "lanes"], () => this.reveal());
        watch(["run", "mode"], () => this.explain());
        watch(["run", "window"], hideTooltip);
        watch(["run", "lanes", "window", "range", "mode", "label", "search", "costs"], () =>
            this.draw(),
        );
        this.scroller.addEventListener("scroll", () => this.draw());
        new ResizeObserver(() => this.draw()).observe(this.scroller);
        matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
            this.painter.readTheme();
            this.draw();
        });
    }

    /** All of the run. Its last moment is in it too. */
    get whole() {
        const {from, to} = this.layout?.timeline.extent ?? {from: 0, to: 0};
        const start = from < to / 20 ? 0 : from;
        return {from: start, to: Math.max(to + 1, start + SHORTEST_WINDOW)};
    }

    /** What is shown at first: the whole, unless a flight recorder has overwritten most of it. */
    get home() {
        const {whole} = this;
        const heldFrom = this.layout?.timeline.heldFrom ?? 0;
        const length = Math.max(Math.ceil(1.25 * (whole.to - heldFrom)), SHORTEST_WINDOW);
        return 2 * length < whole.to - whole.from ? {...whole, from: whole.to - length} : whole;
    }

    get window() {
        return parseSpan(view.window) ?? this.home;
    }

    /** The finest marks that cover the window. */
    get timeline() {
        const {
            detail,
            window: {from, to},
        } = this;
        const covers =
            detail?.run === shownRun() && detail.span.from <= from && to <= detail.span.to;
        return covers ? detail.timeline : /** @type {Timeline} */ (overviewOf(shownRun()));
    }

    /**
     * Shows a span, moved to lie within the run.
     * @param {Span} span
     * @param {string} [gesture]
     */
    show({from, to}, gesture) {
        const {whole} = this;
        const length = Math.max(Math.round(to - from), SHORTEST_WINDOW);
        const start = Math.max(
            Math.min(Math.round((from + to - length) / 2), whole.to - length),
            0,
        );
        const span = length >= whole.to - whole.from ? whole : {from: start, to: start + length};
        update({window: spanText(span) === spanText(this.home) ? "" : spanText(span)}, gesture);
    }

    /**
     * @param {number} factor Below 1 to come closer.
     * @param {number} [pivot] A time that stays put.
     */
    zoom(factor, pivot) {
        const {from, to} = this.window;
        const still = pivot ?? (from + to) / 2;
        const scale = Math.max(
            factor > 1 ? Math.max(factor, 1 + 1 / (to - from)) : factor,
            SHORTEST_WINDOW / (to - from),
        );
        this.show(
            {from: still - (still - from) * scale, to: still + (to - still) * scale},
            "window",
        );
    }

    /** @param {number} share Of the window's width. */
    pan(share) {
        const {from, to} = this.window;
        const step = share * (to - from);
        this.show({from: from + step, to: to + step}, "window");
    }

    arrange() {
        const overview = overviewOf(shownRun());
        const openKeys = view.lanes.split("_");
        const isEmpty = !overview || !(overview.lanes.size || overview.values.size);
        this.layout = isEmpty ? null : new TimelineLayout(overview, openKeys);
        this.cursor = null;
        byId("timeline-card").hidden = isEmpty && !page.runs[shownRun()].timelineProblem;
        byId("timeline").hidden = isEmpty;
        const focused = Array.from(byId("names").children).findIndex(
            (name) => name === document.activeElement,
        );
        const names = emptied("names");
        for (const track of this.layout?.tracks ?? []) {
            const canOpen = track.isOpen || track.hiddenRows > 0;
            const name = add(names, canOpen ? "button" : "div", `track ${track.kind}`);
            add(name, "span", "name", track.name);
            add(name, "span", "quiet", track.id);
            Object.assign(name, {title: `${track.name} ${track.id}`, tabIndex: -1});
            name.style.top = `${track.top}px`;
            if (canOpen) name.setAttribute("aria-expanded", String(track.isOpen));
            if (canOpen) name.onclick = () => this.toggle(track);
        }
        names.style.height = `${this.layout?.height}px`;
        if (focused >= 0) byId("timeline").focus();
    }

    /** Scrolls to the thread that was opened last, or to where it has the selected label. */
    reveal() {
        const {
            layout,
            scroller,
            window: {from, to},
        } = this;
        const track = layout?.tracks.find(({keys}) =>
            keys.includes(view.lanes.split("_").pop() ?? ""),
        );
        if (!layout || !track) return;
        const row = layout.rows.find((each) => {
            if (each.track !== track || each.kind !== "intervals") return false;
            const marks = this.timeline.marksOf(each.key, each.kind, each.depth);
            return marks[findMark(marks, (from + to) / 2)]?.label === shown.selected;
        });
        const bottom = row ? row.top + 3 * row.height : 0;
        const {scrollTop, clientHeight} = scroller;
        if (track.top < scrollTop || track.top + track.height > scrollTop + clientHeight)
            scroller.scrollTop = Math.max(track.top - 2, bottom - clientHeight);
    }

    /** @param {import("./timeline_layout.js").Track} track */
    toggle({keys, isOpen}) {
        const others = view.lanes.split("_").filter((key) => key && !keys.includes(key));
        update({lanes: [...others, ...(isOpen ? [] : [keys[0]])].join("_")});
    }

    explain() {
        const {timeline: part, timelineProblem} = page.runs[shownRun()];
        const obstacle = findRangeObstacle();
        const width = page.modes[chosenMode()].slices?.[shownRun()]?.width;
        setNote(
            "timeline-hint",
            !obstacle && "Drag to select a range.",
            "Ctrl and the wheel zoom.",
        );
        setNote(
            "timeline-note",
            timelineProblem && `There is no timeline: ${timelineProblem}.`,
            showsChanges() && "This is the run after.",
            part && !part.isClock && `The axis is each thread's own count of ${part.unit}.`,
            part?.isClock && obstacle,
            width && `In this saved page, a range snaps to steps of ${formatExactTime(width)}.`,
            part?.omittedLanes &&
                `Left out: the ${countOf(part.omittedLanes, "least busy thread")}.`,
            part?.omittedValues &&
                `Left out: the values of ${countOf(part.omittedValues, "label")}.`,
            part?.lanes.some((lane) => lane.isTooDeep) &&
                "Left out: the most deeply nested intervals.",
        );
    }

    /** @param {string} id @param {?Span} span @param {Span} within */
    placeSpan(id, span, within) {
        const element = byId(id);
        element.hidden = !span;
        if (!span) return;
        const [left, right] = [span.from, span.to].map((time) =>
            Math.max(Math.min((100 * (time - within.from)) / (within.to - within.from), 101), -1),
        );
        Object.assign(element.style, {left: `${left}%`, width: `${right - left}%`});
    }

    draw() {
        const {layout, painter, window, timeline} = this;
        if (!layout) return;
        const {scrollTop: top, clientHeight: height} = this.scroller;
        const width = this.canvas.clientWidth;
        byId("ruler").style.width = `${width}px`;
        painter.begin(window, width, top, Math.min(height, layout.height));
        for (const track of layout.tracks) {
            for (const key of track.keys) {
                const lane = layout.timeline.lanes.get(key);
                if (lane) painter.paintAbsences(lane.part, track);
            }
        }
        for (const time of drawRuler(timeline, window, width))
            painter.paintLine(painter.xOf(time), top, 1, height);
        for (const row of layout.rows)
            if (row.top + row.height > top && row.top < top + height)
                painter.paintRow(timeline, row);
        if (this.cursor) painter.outline(this.cursor.mark, this.cursor.row);
        drawLegend(painter.pixels, painter.flags);
        this.placeSpan("selection", this.draft ?? chosenRange(), window);
        const isWhole = spanText(window) === spanText(this.whole);
        this.placeSpan("thumb", isWhole ? null : window, this.whole);
        byId("fit").hidden = isWhole;
        byId("closer").hidden = !chosenRange();
        if (this.needsDetail()) this.fetchDetail();
    }

    /** Whether the folds are wide enough to see, and the server may have finer ones. */
    needsDetail() {
        const {
            window: {from, to},
            timeline,
        } = this;
        const held = timeline === this.detail?.timeline ? this.detail.span : this.whole;
        return (
            isServed &&
            Boolean(this.layout) &&
            held.to - held.from > 1.5 * FETCHED_WINDOWS * (to - from) &&
            (timeline.part.cell / (to - from)) * this.painter.width > NOTABLE_FOLD_WIDTH / 4
        );
    }

    async askForDetail() {
        if (!this.needsDetail()) return;
        const {from, to} = this.window;
        const margin = ((to - from) * (FETCHED_WINDOWS - 1)) / 2;
        const [span, run] = [{from: Math.max(from - margin, 0), to: to + margin}, shownRun()];
        const {answer, tree} = await ask("timeline", {run, ...span});
        this.detail = {timeline: new Timeline(answer.timeline, tree), span, run};
        this.draw();
    }
}

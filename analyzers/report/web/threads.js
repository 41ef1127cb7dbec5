// The overview of the run: a lane for each thread, with a bar for each slice of time.
/* global data, state, select, onChange, byId, add, setNote, hueOf, showTooltip, hideTooltip,
   onKeys, countOf, formatTime, formatCost, formatShare */
/* exported startThreads */
"use strict";

/** @param {Node} parent @param {string} tag @param {Object<string, string|number>} attributes */
function addShape(parent, tag, attributes) {
    const shape = parent.appendChild(document.createElementNS("http://www.w3.org/2000/svg", tag));
    Object.entries(attributes).forEach(([name, value]) => shape.setAttribute(name, value));
    return shape;
}

/** The last slice ends with the run. @param {number} index @returns {number[]} */
function boundsOfSlice(index) {
    return [index * data.sliceWidth, Math.min((index + 1) * data.sliceWidth, data.span)];
}

/** @param {number} position On the timeline. */
function formatPosition(position) {
    return (data.isOnClock ? formatTime : formatCost)(position);
}

/** Costs such as cycles are no share of a slice's time, so the greatest of them fills a lane. */
const fullCost = data.isSampled && !data.run.isTime && data.lanes.flatMap((lane) => lane.slices)
    .reduce((most, [busy = 0]) => Math.max(most, busy), 1);

/** @param {number} label */
function isFaded(label) {
    if (state.isChosen && label === state.selected) return false;
    return state.matches ? !state.matches[label] : state.isChosen;
}

/**
 * Bars that look alike are one path, which keeps a hundred busy threads quick to draw.
 * @param {SVGElement} group
 * @param {Lane} lane
 */
function drawBars(group, lane) {
    const outlines = new Map();
    lane.slices.forEach(([busy, label], index) => {
        if (!busy) return;
        const [start, end] = boundsOfSlice(index);
        const share = Math.min(busy / (fullCost || end - start), 1);
        const height = Math.max(share, 0.05); // A short interval stays visible.
        const look = `${hueOf(label)} ${isFaded(label) ? "faded" : ""}`;
        outlines.set(look, `${outlines.get(look) || ""}M${index} 1v${-height}h1V1z`);
    });
    group.textContent = "";
    for (const [look, outline] of outlines) {
        const [hue, className] = look.split(" ");
        addShape(group, "path", {d: outline, class: className}).style.setProperty("--hue", hue);
    }
}

/** Lets the mouse and the keyboard point at slices. @param {SVGElement} chart @param {Lane} lane */
function addPointer(chart, lane) {
    const marker = addShape(chart, "rect", {x: 0, width: 0.5, height: 1});
    const slices = data.span / data.sliceWidth;
    let index = 0;
    const pointAt = (wanted) => {
        index = Math.max(Math.min(Math.floor(wanted), lane.slices.length - 1), 0);
        marker.setAttribute("x", index + 0.25);
        const [busy, label, self] = lane.slices[index];
        const [start, end] = boundsOfSlice(index);
        const lines = [`${formatPosition(start)} to ${formatPosition(end)}`];
        if (busy && data.isSampled) {
            lines.push(`Sampled: ${formatCost(busy)}`, `In this label itself: ${formatCost(self)}`);
        } else if (busy) {
            lines.push(`In intervals: ${formatShare(busy, end - start)}`,
                `In this label itself: ${formatShare(self, end - start)}`);
        }
        const {left, width, bottom} = chart.getBoundingClientRect();
        const nothing = data.isSampled ? "No sample" : "No interval";
        showTooltip({x: left + width * index / slices, y: bottom - 12},
            busy ? data.labels[label] : nothing, lines);
    };
    const follow = (event) => {
        const {left, width} = chart.getBoundingClientRect();
        pointAt((event.x - left) / width * slices);
    };
    const choose = () => lane.slices[index].length && select(lane.slices[index][1]);
    const move = (step) => () => pointAt(index + step);
    onKeys(chart, {
        ArrowLeft: move(-1), ArrowRight: move(1), PageUp: move(-20), PageDown: move(20),
        Home: move(-Infinity), End: move(Infinity), Enter: choose,
    });
    chart.addEventListener("mousemove", follow);
    chart.addEventListener("click", (event) => {
        follow(event);
        choose();
    });
    chart.addEventListener("mouseleave", hideTooltip);
    chart.addEventListener("blur", hideTooltip);
}

/** @param {Lane} lane */
function addLane(lane) {
    const thread = lane.name || `thread ${lane.id}`;
    const inProcess = `${lane.title} · ${thread === lane.title ? lane.id : thread}`;
    const name = data.run.processes > 1 ? inProcess : thread;
    const line = add(byId("lanes"), "div", "lane");
    add(line, "span", "name", name).title = `${name} (process ${lane.pid}, thread ${lane.id})`;
    const chart = addShape(line, "svg", {
        viewBox: `0 0 ${data.span / data.sliceWidth} 1`, preserveAspectRatio: "none",
        tabindex: 0, role: "application", "aria-label": `${name}: use the arrow keys and Enter`,
    });
    const bars = addShape(chart, "g", {});
    onChange("selection", () => drawBars(bars, lane));
    onChange("search", () => drawBars(bars, lane));
    addPointer(chart, lane);
    add(line, "span", "", formatCost(lane.busy));
}

/** The bars appear with the first selection. */
function startThreads() {
    byId("threads-card").hidden = !data.span;
    if (!data.span) return;
    const height = data.isSampled ? "the sampled cost" : "the share spent in intervals";
    setNote("threads-hint", `Height is ${height}. Colour is the label with the most self cost.`);
    const axis = byId("axis");
    add(axis, "span");
    const ticks = add(axis, "div");
    for (let quarter = 0; quarter <= 4; quarter++)
        add(ticks, "span", "", quarter ? formatPosition(Math.round(data.span * quarter / 4)) : "0");
    add(axis, "span", "", data.isSampled ? "Sampled" : "Busy");
    data.lanes.forEach(addLane);
    setNote("threads-note",
        !data.isOnClock && `Each thread counts its own ${data.run.counter}, so lanes do not ` +
            "line up in time.",
        data.rows.some((row) => data.labels[row.label] === "[kernel]" && !row.count) &&
            "[kernel] and [not sampled] are in a thread's sum, but in no bar.",
        data.omittedLanes && `Left out: the ${countOf(data.omittedLanes, "least busy thread")}.`);
}

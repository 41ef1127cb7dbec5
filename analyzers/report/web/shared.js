// What the views share: the selection and the search that link them, the tooltip, and ways to build
// elements. Users' text is only ever set as text.
/* global data */
/* exported state, select, setMatcher, onChange, byId, add, addName, addFigure, setNote, hueOf,
   trendOf, showTooltip, hideTooltip, onKeys */
"use strict";

const state = {
    /** The selected label, or -1. */
    selected: -1,
    /** Whether the reader chose it. The label that the page opens with is not highlighted. */
    isChosen: false,
    /** Whether each label matches the search; null without one. @type {?boolean[]} */
    matches: null,
};

/** @type {{selection: (() => void)[], search: (() => void)[]}} */
const listeners = {selection: [], search: []};

/** @param {"selection"|"search"} what @param {() => void} listener */
function onChange(what, listener) {
    listeners[what].push(listener);
}

/** @param {number} label @param {boolean} [isChosen] */
function select(label, isChosen = true) {
    Object.assign(state, {selected: label, isChosen});
    listeners.selection.forEach((listener) => listener());
}

/** @param {?(label: string) => boolean} matcher */
function setMatcher(matcher) {
    state.matches = matcher && data.labels.map(matcher);
    listeners.search.forEach((listener) => listener());
}

/** @param {string} id */
function byId(id) {
    return document.getElementById(id);
}

/** @param {Node} parent @param {string} tag @param {string} [className] @param {string} [text] */
function add(parent, tag, className = "", text = "") {
    const element = parent.appendChild(document.createElement(tag));
    if (className) element.className = className;
    element.textContent = text;
    return element;
}

/** Labels are numbered by falling self cost, so the costliest differ most. @param {number} label */
function hueOf(label) {
    const hues = [22, 212, 152, 44, 268, 350, 184, 88, 312, 234, 8];
    return String(hues[label % hues.length]);
}

/** A label after its colour. @param {Node} parent @param {string} tag @param {number} label */
function addName(parent, tag, label) {
    const element = add(parent, tag, tag === "h2" ? "" : "name");
    add(element, "span", "swatch").style.setProperty("--hue", hueOf(label));
    element.append(data.labels[label]);
    element.title = data.labels[label];
    return element;
}

/** @param {Node} list @param {string} heading @param {string} text @param {string} [className] */
function addFigure(list, heading, text, className) {
    const pair = add(list, "div");
    add(pair, "dt", "", heading);
    add(pair, "dd", className, text);
}

/** @param {string} id @param {...(string|number|boolean|undefined)} sentences Only text counts. */
function setNote(id, ...sentences) {
    byId(id).textContent = sentences.filter(Boolean).join(" ");
}

/** The class that colours a change in cost. @param {number} change */
function trendOf(change) {
    if (!change) return "";
    return change > 0 ? "worse" : "better";
}

/** @param {{x: number, y: number}} place @param {string} heading @param {string[]} lines */
function showTooltip({x, y}, heading, lines) {
    const tooltip = byId("tooltip");
    tooltip.textContent = "";
    add(tooltip, "b", "", heading);
    tooltip.append(lines.join("\n"));
    tooltip.hidden = false;
    tooltip.style.left = "0";
    const {clientWidth, clientHeight} = document.documentElement;
    const {offsetWidth: width, offsetHeight: height} = tooltip;
    tooltip.style.left = `${Math.max(Math.min(x + 14, clientWidth - width - 8), 0)}px`;
    const top = y + 18 + height < clientHeight ? y + 18 : y - height - 24;
    tooltip.style.top = `${Math.max(top, 0)}px`;
}

function hideTooltip() {
    byId("tooltip").hidden = true;
}

/** @param {Element} element @param {Object<string, (event: KeyboardEvent) => void>} actions */
function onKeys(element, actions) {
    element.addEventListener("keydown", (event) => {
        if (!actions[event.key] || event.ctrlKey || event.altKey || event.metaKey) return;
        event.preventDefault();
        actions[event.key](event);
    });
}

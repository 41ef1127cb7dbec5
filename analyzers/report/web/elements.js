// Ways to build elements, the labels' colours, and the tooltip. Users' text is only ever set as
// text.
import {labels, shortLabels} from "./payload.js";

/** @param {string} id */
export function byId(id) {
    return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Node} parent
 * @param {Tag} tag
 * @param {string} [className]
 * @param {string} [text]
 */
export function add(parent, tag, className = "", text = "") {
    const element = parent.appendChild(document.createElement(tag));
    if (className) element.className = className;
    element.textContent = text;
    return element;
}

/** @param {string} id */
export function emptied(id) {
    byId(id).textContent = "";
    return byId(id);
}

/**
 * Labels are numbered by falling self cost, and the golden angle keeps neighbours apart. What is
 * not the program's code, such as a wait, is nearly grey.
 * @param {number} label
 */
export function colourOf(label) {
    if (label < 0 || /^\[(wait|not sampled\]|cut stack\]|merged stacks\])/.test(labels[label]))
        return {hue: 215, chroma: 0.25};
    return {hue: Math.round(24 + label * 137.508) % 360, chroma: 1};
}

/** @param {HTMLElement} element @param {number} label */
export function setColour(element, label) {
    const {hue, chroma} = colourOf(label);
    element.style.setProperty("--hue", String(hue));
    element.style.setProperty("--chroma", String(chroma));
}

/**
 * A label that is too long loses its template arguments, and then its outer namespaces.
 * @param {number} label
 * @param {number} room In characters. The result may still be longer.
 */
export function fitName(label, room) {
    if (labels[label].length <= room) return labels[label];
    let name = shortLabels[label];
    for (let outer; name.length > room && (outer = /^…?\w+(<\.\.>)?::/.exec(name));)
        name = `…${name.slice(outer[0].length)}`;
    return name.length > room ? name.replace(/^…/, "") : name;
}

/**
 * A label after its colour.
 * @param {Node} parent
 * @param {keyof HTMLElementTagNameMap} tag
 * @param {number} label
 */
export function addName(parent, tag, label, room = 64) {
    const element = add(parent, tag, tag === "h2" ? "" : "name");
    setColour(add(element, "span", "swatch"), label);
    element.append(fitName(label, room));
    element.title = labels[label];
    return element;
}

/** @param {Node} list @param {string} heading @param {string} text @param {string} [className] */
export function addFigure(list, heading, text, className) {
    const pair = add(list, "div");
    add(pair, "dt", "", heading);
    add(pair, "dd", className, text);
}

/** @param {string} id @param {...unknown} sentences Only those that are text count. */
export function setNote(id, ...sentences) {
    byId(id).textContent = sentences.filter((text) => text && typeof text === "string").join(" ");
}

/**
 * The class that colours a change in cost.
 * @param {number} change
 */
export function trendOf(change) {
    if (!change) return "";
    return change > 0 ? "worse" : "better";
}

/**
 * Fills an element with buttons of which one is pressed.
 * @param {string} id
 * @param {[value: string, text: string][]} choices
 * @param {(value: string) => void} choose
 * @returns {(value: string) => void} What shows a value as chosen.
 */
export function makeSwitch(id, choices, choose) {
    byId(id).hidden = choices.length < 2;
    const buttons = choices.map(([value, text]) =>
        Object.assign(add(byId(id), "button", "", text), {value, onclick: () => choose(value)}),
    );
    return (value) =>
        buttons.forEach((button) => {
            button.setAttribute("aria-pressed", String(button.value === value));
        });
}

/** @param {{x: number, y: number}} place @param {string} heading @param {string[]} lines */
export function showTooltip({x, y}, heading, lines) {
    const tooltip = emptied("tooltip");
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

export function hideTooltip() {
    byId("tooltip").hidden = true;
}

/**
 * @param {HTMLElement} element
 * @param {Object<string, (event: KeyboardEvent) => void>} actions By key.
 */
export function onKeys(element, actions) {
    element.addEventListener("keydown", (event) => {
        if (!actions[event.key] || event.ctrlKey || event.altKey || event.metaKey) return;
        event.preventDefault();
        actions[event.key](event);
    });
}

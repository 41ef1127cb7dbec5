// The HTML on top of a flame graph: its controls, its tooltip, and its header. SVG text does not
// wrap, so the header is set again as HTML, and the frames move down to make room for it.

const root = document.documentElement;

/** @param {string} id @returns {SVGElement} */
export function byId(id) {
    return /** @type {any} */ (document.getElementById(id));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Node} parent
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} [properties]
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function add(parent, tag, properties) {
    const element = document.createElementNS("http://www.w3.org/1999/xhtml", tag);
    return /** @type {any} */ (parent.appendChild(Object.assign(element, properties)));
}

/**
 * @param {Node} parent
 * @param {string} id Of a text, whose spans keep their classes and colours.
 */
function retype(parent, id) {
    const text = byId(id);
    if (!text) return;
    const paragraph = add(parent, "p", {id});
    let span = add(paragraph, "span");
    for (const part of Array.from(text.childNodes)) {
        const [className, color] = ["class", "fill"].map(
            (name) => (part instanceof Element && part.getAttribute(name)) || "",
        );
        if (!className ? part.textContent !== " " : className !== span.className)
            span = add(paragraph, "span", {className});
        span.style.color = color || span.style.color;
        span.append(part.textContent ?? "");
    }
    text.remove();
}

const overlay = document.createElementNS(root.namespaceURI, "foreignObject");
overlay.id = "overlay";
overlay.setAttribute("width", "100%");
overlay.setAttribute("height", "100%");
root.append(overlay);
const header = add(overlay, "header");
retype(header, "title");
const bar = add(header, "div", {id: "controls"});
retype(header, "subtitle");
retype(header, "legend");

export const controls = {
    matched: add(bar, "span", {id: "matched"}),
    reset: add(bar, "button", {id: "reset", textContent: "Reset zoom"}),
    search: add(bar, "input", {
        id: "search",
        type: "search",
        placeholder: "Search  ( / )",
        ariaLabel: "Search",
    }),
};
const tooltip = add(overlay, "div", {id: "tooltip", hidden: true});

const framesHeight = Number(root.getAttribute("height")) - Number(byId("frames").getAttribute("y"));
root.setAttribute("width", "100%");

/** @param {Element} frames */
export function fitHeader(frames) {
    frames.setAttribute("y", String(header.offsetHeight));
    root.setAttribute("height", String(header.offsetHeight + framesHeight));
}

/** @param {{x: number, y: number}} point @param {string} heading @param {string[]} lines */
export function showTooltip({x, y}, heading, lines) {
    tooltip.hidden = false;
    tooltip.replaceChildren();
    add(tooltip, "b", {textContent: heading});
    tooltip.append(lines.join("\n"));
    const page = root.getBoundingClientRect();
    const left = Math.min(x + 14, page.right - tooltip.offsetWidth - 8);
    const hasRoom = y + 18 + tooltip.offsetHeight < Math.min(page.bottom, innerHeight);
    const top = hasRoom ? y + 18 : y - tooltip.offsetHeight - 10;
    tooltip.style.left = `${Math.max(left - page.left, 0)}px`;
    tooltip.style.top = `${Math.max(top - page.top, 0)}px`;
}

export function hideTooltip() {
    tooltip.hidden = true;
}

// Zoom, search and the tooltip of a flame graph. Everything comes from the frames that
// flamegraph.c drew, parents first and left to right, and labels are only ever set as text.
"use strict";

(() => {
    const LABEL_PADDING = 9;
    const root = document.documentElement;
    const container = document.getElementById("frames");
    const hasOmissions = container.dataset.omitted !== "0";

    const frames = Array.from(container.children, (element) => {
        const title = element.querySelector("title");
        const [label, ...details] = title.textContent.split("\n");
        element.setAttribute("aria-label", [label, ...details].join(", "));
        const start = Number(element.dataset.start);
        return {
            element, title, label, details, start,
            end: start + Number(element.dataset.total),
            y: Number(element.getAttribute("y")),
            text: element.querySelector("text"),
        };
    });
    const frameOf = new Map(frames.map((frame) => [frame.element, frame]));
    let focus = frames[0];

    function add(parent, tag, properties) {
        const element = document.createElementNS("http://www.w3.org/1999/xhtml", tag);
        return parent.appendChild(Object.assign(element, properties));
    }

    const overlay = root.appendChild(document.createElementNS(root.namespaceURI, "foreignObject"));
    overlay.id = "overlay";
    overlay.setAttribute("width", "100%");
    overlay.setAttribute("height", "100%");
    const controls = add(overlay, "div", {id: "controls"});
    const matched = add(controls, "span", {id: "matched"});
    const reset = add(controls, "button", {id: "reset", textContent: "Reset zoom"});
    const search = add(controls, "input", {
        id: "search", type: "search", placeholder: "Search  ( / )", ariaLabel: "Search",
    });
    const tooltip = add(overlay, "div", {id: "tooltip", hidden: true});

    const ruler = add(document.createDocumentFragment(), "canvas", {}).getContext("2d");
    const style = getComputedStyle(container);
    ruler.font = `${style.fontSize} ${style.fontFamily}`;

    function fit({label, text: element}, room) {
        const fits = (text) => ruler.measureText(text).width <= room;
        if (room < 12) return "";
        if (fits(label)) return label;
        const short = element.dataset.short ?? label;
        if (fits(short)) return short;
        const characters = Array.from(short);
        const cut = (length) => characters.slice(0, length).join("") + "…";
        let low = 0;
        let high = characters.length;
        while (high - low > 1) {
            const middle = (low + high) >> 1;
            if (fits(cut(middle))) low = middle;
            else high = middle;
        }
        return low < 2 ? "" : cut(low);
    }

    function draw() {
        const pixels = container.width.baseVal.value;
        const span = focus.end - focus.start;
        for (const frame of frames) {
            const start = Math.max(frame.start, focus.start);
            const share = (Math.min(frame.end, focus.end) - start) / span;
            frame.element.classList.toggle("hidden", share <= 0);
            if (share <= 0) continue;
            frame.element.classList.toggle("ancestor", frame.y < focus.y);
            frame.element.setAttribute("x", `${100 * (start - focus.start) / span}%`);
            frame.element.setAttribute("width", `${100 * share}%`);
            frame.text.textContent = fit(frame, share * pixels - LABEL_PADDING);
        }
        reset.hidden = focus === frames[0];
    }

    function zoom(frame) {
        focus = frame;
        draw();
    }

    // Text that occurs in a label is taken literally, so that "[u8; 4]" finds itself. Anything
    // else is tried as a regular expression.
    function matcherFor(query) {
        const lowered = query.toLowerCase();
        const literal = (frame) => frame.label.toLowerCase().includes(lowered);
        if (frames.some(literal)) return literal;
        try {
            const expression = new RegExp(query, "i");
            return (frame) => expression.test(frame.label);
        } catch {
            return literal;
        }
    }

    function highlight() {
        const query = search.value;
        const matches = query ? matcherFor(query) : () => false;
        let covered = 0;
        let coveredUntil = 0;
        for (const frame of frames) {
            const isMatch = frame.element.classList.toggle("match", matches(frame));
            if (isMatch && frame.start >= coveredUntil) { // A match within a match counts once.
                covered += frame.end - frame.start;
                coveredUntil = frame.end;
            }
        }
        container.classList.toggle("searching", query !== "");
        const percent = (100 * covered / frames[0].end).toFixed(2);
        const verdict = covered
            ? `Matched ${hasOmissions ? "at least " : ""}${percent}% of the total`
            : `No match${hasOmissions ? " among the frames drawn" : ""}`;
        matched.textContent = query ? verdict : "";
    }

    function showTooltip(event) {
        const frame = frameOf.get(event.target.parentNode);
        tooltip.hidden = !frame;
        if (!frame) return;
        // Or the browser would show its own tooltip as well. Chromium takes minutes to remove the
        // titles of all frames of a large graph.
        frame.title.remove();
        tooltip.replaceChildren();
        add(tooltip, "b", {textContent: frame.label});
        tooltip.append(frame.details.join("\n"));
        const page = root.getBoundingClientRect();
        const left = Math.min(event.clientX + 14, page.right - tooltip.offsetWidth - 8);
        const below = event.clientY + 18;
        const hasRoom = below + tooltip.offsetHeight < Math.min(page.bottom, innerHeight);
        const top = hasRoom ? below : event.clientY - tooltip.offsetHeight - 10;
        tooltip.style.left = `${Math.max(left - page.left, 0)}px`;
        tooltip.style.top = `${Math.max(top - page.top, 0)}px`;
    }

    function handleKey(event) {
        const isFind = event.key === "f" && (event.ctrlKey || event.metaKey);
        if (event.key === "Escape") {
            search.value = "";
            highlight();
            zoom(frames[0]);
        } else if ((event.key === "/" || isFind) && event.target !== search) {
            event.preventDefault();
            search.select();
            search.focus();
        }
    }

    container.addEventListener("click", (event) => {
        zoom(frameOf.get(event.target.parentNode) ?? focus);
    });
    container.addEventListener("mousemove", showTooltip);
    container.addEventListener("mouseleave", () => { tooltip.hidden = true; });
    reset.addEventListener("click", () => zoom(frames[0]));
    search.addEventListener("input", highlight);
    addEventListener("keydown", handleKey);
    addEventListener("resize", draw);

    root.setAttribute("width", "100%");
    draw();
})();

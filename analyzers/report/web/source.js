// The source of the selected function, with each line's cost, or with its cost in two runs.
import {isPseudoFrame, labelInDetail} from "./details.js";
import {add, addName, byId, emptied, trendOf} from "./elements.js";
import {formatChange, formatCount, formatShare, formatTime, toSentence} from "./format.js";
import {labels, page, pageTree} from "./payload.js";
import {ask, isServed, oneAtATime} from "./server.js";
import {shown, shownRun, watch} from "./state.js";

/**
 * @typedef {import("./payload.js").Section} Section
 * @typedef {(cost: number) => string} Format
 * @typedef {{line: number, heat: number, cells: [text: string, className?: string][],
 *     text: ?string}} Line
 */

const SECTIONS_AT_FIRST = 5;
const TOKENS = new RegExp(
    [
        /(\/\/.*|\/\*.*?(?:\*\/|$))/,
        /("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])')/,
        /\b(if|else|for|while|do|loop|switch|match|case|break|continue|return|goto|fn|func|let)\b/,
    ]
        .map((part) => part.source)
        .join("|"),
);

/**
 * Tints comments, strings and the words of control.
 * @param {Element} cell
 * @param {string} text
 */
function addCode(cell, text) {
    text.split(TOKENS).forEach((piece, index) => {
        if (piece && index % 4)
            add(cell, "span", ["comment", "string", "word"][(index % 4) - 1], piece);
        else if (piece) cell.append(piece);
    });
}

/**
 * Adds a listing that is scrolled to its hottest line.
 * @param {Node} parent
 * @param {string[]} headings
 * @param {Line[]} lines
 */
function addListing(parent, headings, lines) {
    const scroller = Object.assign(add(parent, "div", "listing"), {tabIndex: 0});
    const table = add(scroller, "table");
    const head = add(add(table, "thead"), "tr");
    [...headings, ""].forEach((heading) => add(head, "th", "", heading));
    const body = add(table, "tbody");
    const most = lines.reduce((heat, line) => Math.max(heat, Math.abs(line.heat)), 0);
    const indent = lines.reduce(
        (least, {text}) => (text?.trim() ? Math.min(least, text.search(/\S/)) : least),
        Infinity,
    );
    let previous = 0;
    const rows = lines.map(({line, heat, cells, text}) => {
        const row = add(body, "tr", previous && line > previous + 1 ? "after-gap" : "");
        previous = line || previous;
        row.classList.toggle("cooled", heat < 0);
        row.style.setProperty("--heat", formatShare(Math.abs(heat), most));
        cells.forEach(([figure, className]) => add(row, "td", className, figure));
        addCode(add(row, "td", "code"), text?.slice(indent) ?? "");
        return row;
    });
    const hottest = rows[lines.findIndex(({heat}) => Math.abs(heat) === most)];
    scroller.scrollTop = hottest.offsetTop - scroller.clientHeight / 2;
}

/** @param {Node} parent @param {string} file */
function addFile(parent, file) {
    add(parent, "span", "file", file.split("/").pop()).title = file;
}

/** @param {Section} section */
function selfOf(section) {
    return section.lines.reduce((sum, [, self]) => sum + self, 0);
}

/**
 * @param {Node} panel
 * @param {Section} section
 * @param {number} label Of the code in it.
 * @param {Format} format
 * @param {boolean} isOpen
 */
function addSection(panel, section, label, format, isOpen) {
    if (!section.file) {
        add(panel, "p", "quiet", toSentence(section.problem.replace("--asm", "annotate --asm")));
        return;
    }
    const box = add(panel, "details");
    const summary = add(box, "summary");
    if (section.inlined !== undefined) addName(summary, "span", label, 26).prepend("inlined ");
    addFile(summary, section.file);
    add(summary, "span", "cost", format(selfOf(section)));
    const fill = () => {
        if (box.children.length > 1) return;
        if (section.problem) add(box, "p", "doubt", toSentence(section.problem));
        addListing(
            box,
            ["Self", "Total", "Line"],
            section.lines.map(([line, self, total, text]) => ({
                line,
                text,
                heat: total,
                cells: [
                    [self ? format(self) : ""],
                    [total ? format(total) : ""],
                    [String(line || "?"), "quiet"],
                ],
            })),
        );
    };
    box.addEventListener("toggle", fill);
    box.open = isOpen;
    if (isOpen) fill();
}

/**
 * @param {Node} panel
 * @param {import("./payload.js").LineChanges} changes
 * @param {Format} format
 */
function addLineChanges(panel, {file, lines}, format) {
    addFile(add(panel, "p"), file);
    if (lines.every(([, , , , text]) => text === null))
        add(
            panel,
            "p",
            "doubt",
            "No text: the source is missing, or has changed since the run after.",
        );
    const hasMoved = lines.some(([lineBefore, , line]) => lineBefore && lineBefore !== line);
    addListing(
        panel,
        ["Before", "After", "Change", hasMoved ? "Was" : "", "Line"],
        lines.map(([lineBefore, before, line, after, text]) => ({
            line,
            text,
            heat: after - before,
            cells: [
                [before ? format(before) : ""],
                [after ? format(after) : ""],
                [
                    after === before ? "" : formatChange(after - before, format),
                    trendOf(after - before),
                ],
                [String((hasMoved && lineBefore) || ""), "quiet"],
                [String(line || "gone"), "quiet"],
            ],
        })),
    );
}

/**
 * @param {Node} panel
 * @param {number} label
 * @param {import("./payload.js").SourcePart} part
 * @param {number[]} labelOf
 * @param {Format} format
 */
function addSource(panel, label, {listings = [], lineChanges = []}, labelOf, format) {
    const changes = lineChanges.filter((each) => shown.before && labelOf[each.label] === label);
    changes.forEach((each) => addLineChanges(panel, each, format));
    if (changes.length) return;
    const {functions, problem} = listings[shownRun()] ?? {};
    const sections = functions?.find((each) => labelOf[each.label] === label)?.sections ?? [];
    if (!sections.length) {
        add(
            panel,
            "p",
            "quiet",
            problem
                ? `${problem.replace("--asm", "annotate --asm")}.`
                : "This label has no lines with a cost" +
                      (isServed ? "." : ", or is not among the hottest functions."),
        );
    } else if (shown.before) {
        add(panel, "p", "quiet", "These are the costs of the run after.");
    }
    const most = sections.reduce((self, section) => Math.max(self, selfOf(section)), 1);
    /** @type {(section: Section, index: number) => void} */
    const addOne = (section, index) =>
        addSection(
            panel,
            section,
            labelOf[section.inlined ?? 0],
            format,
            index === 0 || selfOf(section) === most,
        );
    sections.slice(0, SECTIONS_AT_FIRST).forEach(addOne);
    if (sections.length <= SECTIONS_AT_FIRST) return;
    const more = add(
        panel,
        "button",
        "",
        `Show more (${sections.length - SECTIONS_AT_FIRST} to go)`,
    );
    more.onclick = () => {
        sections.forEach((section, index) => index >= SECTIONS_AT_FIRST && addOne(section, index));
        more.nextElementSibling?.querySelector("summary")?.focus();
        more.remove();
    };
}

/** Intervals have no lines, so their source has the costs of the samples or counts beside them. */
function findMode() {
    return shown.mode !== "intervals"
        ? shown.mode
        : ["cpu", "functions"].find((mode) => page.modes[mode]);
}

async function draw() {
    const [label, mode, {range, costs}] = [labelInDetail(), findMode(), shown];
    if (label < 0 || !mode || isPseudoFrame(label)) {
        emptied("source");
        return;
    }
    const {answer, tree} = isServed
        ? await ask("source", {mode, function: labels[label], ...range})
        : {answer: page.modes[mode], tree: pageTree};
    if (label !== labelInDetail()) return;
    const panel = emptied("source");
    if (mode !== shown.mode && !answer.listings?.[shownRun()]?.functions.length && isServed) return;
    const what = [
        mode !== shown.mode && (mode === "cpu" ? "CPU samples" : "exact counts"),
        range && !isServed && "of the whole run",
    ];
    add(add(panel, "h3", "", "Source"), "span", "", what.filter(Boolean).join(" "));
    const {isTime} = answer.listings?.[shownRun()] ?? costs.facts;
    if (answer.listings)
        addSource(panel, label, answer, tree.labelOf, isTime ? formatTime : formatCount);
    else add(panel, "p", "quiet", "mmprof view shows it, and so does mmprof report --source.");
}

export function startSource() {
    watch(["costs", "label"], oneAtATime([byId("source")], draw));
}

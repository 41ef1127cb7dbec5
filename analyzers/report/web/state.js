// What links the parts of the page: the view, which the address holds, and what is shown for it.
import {followAddress, fragmentOf, writeAddress} from "../../flamegraph/address.js";
import {parseQuery} from "../../flamegraph/query.js";
import {readCosts} from "./costs.js";
import {labelNumbers, labels, page, pageTree} from "./payload.js";

/** @typedef {{from: number, to: number}} Span `to` is not in it. */

/** An empty member has its default. */
export const view = {
    /** "before" or "after", in place of the changes between two runs. */
    run: "",
    mode: "",
    /** The part of the run that the figures are of, as "FROM-TO". */
    range: "",
    /** Likewise, the part that the timeline shows. */
    window: "",
    /** The keys of the timeline's open lanes, with "_" between them. The last is in sight. */
    lanes: "",
    /** The text of the selected label. */
    label: "",
    search: "",
    /** A column's heading, after "-" for the reverse order. */
    sort: "",
    /** "worse" or "better", to list only such changes. */
    trend: "",
    inverted: "",
    /** The path to the flame graph's widest frame. */
    zoom: "",
};

export const defaultCosts = page.costs.map((part) => readCosts(part, pageTree));

export const shown = {
    costs: defaultCosts[defaultCosts.length - 1],
    /**
     * Set while changes are shown.
     * @type {?import("./costs.js").Costs}
     */
    before: null,
    /** What `costs` are of. They lag behind the view while an answer is on its way. */
    mode: page.mode,
    /** @type {?Span} */
    range: null,
    /** The label that the reader chose, or -1. */
    selected: -1,
    /**
     * A flag for each label that matches the search.
     * @type {?Uint8Array}
     */
    matches: null,
    /**
     * The matches, or without a search the selected label.
     * @type {?Uint8Array}
     */
    emphasis: null,
};

/** @typedef {keyof typeof view | "costs"} Topic */

/** @type {{topics: Topic[], listener: () => void}[]} */
const watchers = [];

/** @param {Topic[]} topics @param {() => void} listener Called once for each change of some. */
export function watch(topics, listener) {
    watchers.push({topics, listener});
}

function findEmphasis() {
    shown.selected = labelNumbers.get(view.label) ?? -1;
    shown.matches = null;
    if (view.search) {
        const texts = [...shown.costs.rows.keys()].map((label) => labels[label]);
        const matches = parseQuery(view.search, texts);
        shown.matches = Uint8Array.from(labels, (text) => Number(matches(text)));
    }
    shown.emphasis = shown.matches;
    if (shown.matches || shown.selected < 0) return;
    shown.emphasis = new Uint8Array(labels.length);
    shown.emphasis[shown.selected] = 1;
}

/** @param {Topic[]} changed */
export function announce(changed) {
    if (changed.some((topic) => ["costs", "label", "search"].includes(topic))) findEmphasis();
    for (const {topics, listener} of watchers)
        if (topics.some((topic) => changed.includes(topic))) listener();
}

/** @param {Partial<typeof view>} changes @returns {Topic[]} */
function apply(changes) {
    const keys = /** @type {(keyof typeof view)[]} */ (Object.keys(changes));
    const changed = keys.filter((key) => view[key] !== changes[key]);
    Object.assign(view, changes);
    return changed;
}

/** @param {Partial<typeof view>} changes @param {string} [gesture] As for writeAddress(). */
export function update(changes, gesture) {
    const changed = apply(changes);
    if (!changed.length) return;
    writeAddress(view, gesture);
    announce(changed);
}

/** @param {number} label @param {string} [gesture] */
export function select(label, gesture) {
    update({label: labels[label] ?? ""}, gesture);
}

/** @param {Partial<typeof view>} changes */
export function linkTo(changes) {
    return fragmentOf({...view, ...changes});
}

/** Call this once every part watches. Each is then told of everything. */
export function startFollowing() {
    const keys = /** @type {(keyof typeof view)[]} */ (Object.keys(view));
    let isFirst = true;
    followAddress((address) => {
        const changed = apply(Object.fromEntries(keys.map((key) => [key, address.get(key) ?? ""])));
        announce(isFirst ? keys : changed);
        isFirst = false;
    });
}

/** @param {string} text @returns {?Span} */
export function parseSpan(text) {
    const [from, to] = (/^(\d{1,18})-(\d{1,18})$/.exec(text) ?? []).slice(1).map(Number);
    return from < to ? {from, to} : null;
}

/** @param {Span} span */
export function spanText({from, to}) {
    return `${Math.round(from)}-${Math.round(to)}`;
}

/** The index of the run whose costs and timeline are shown. */
export function shownRun() {
    return view.run === "before" && defaultCosts[0].hasStacks ? 0 : page.runs.length - 1;
}

export function showsChanges() {
    return page.runs.length > 1 && view.run !== "after" && shownRun() > 0;
}

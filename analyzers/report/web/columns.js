// The rows and columns of the table: of one run's costs, or of their changes.
import {changeOf} from "./costs.js";
import {countOf, formatChange, formatCount, formatRelativeChange} from "./format.js";
import {labels, page} from "./payload.js";

/**
 * @typedef {import("./costs.js").Costs} Costs
 * @typedef {import("./costs.js").Change} Change
 * @typedef {import("./payload.js").Row} Row
 */

/**
 * @template T
 * @typedef {object} Column
 * @property {string} heading
 * @property {(row: T) => number|string} key What it sorts by.
 * @property {(row: T) => string} text
 * @property {(row: T) => number} [trend] Colours the cell.
 * @property {boolean} [hasMeter]
 * @property {boolean} [isMinor] A narrow window has no room for it.
 */

/**
 * @template T
 * @typedef {{rows: T[], columns: Column<T>[], note: string}} Sheet The second column sorts first.
 */

/** @type {Column<{label: number}>} */
export const LABEL_COLUMN = {heading: "Label", key: (row) => labels[row.label], text: () => ""};

/**
 * @template T
 * @param {string} heading
 * @param {(row: T) => number} key
 * @param {(figure: number) => string} format
 * @returns {Column<T>}
 */
function figureColumn(heading, key, format, isMinor = true) {
    return {heading, key, text: (row) => format(key(row)), isMinor};
}

/** @param {Costs} costs @returns {Sheet<Row>} */
export function sheetOfCosts(costs) {
    const {facts, format, isSampled} = costs;
    const rows = [...costs.rows.values()];
    const share = costs.share.bind(costs);
    /** @type {(heading: string, index: number) => Column<Row>} */
    const perCall = (heading, index) => ({
        heading,
        isMinor: true,
        key: (row) => row.durations?.[index] ?? 0,
        text: (row) => (row.count ? format(row.durations?.[index] ?? 0) : "–"),
    });
    /** @type {Column<Row>} */
    const counts = figureColumn(
        isSampled ? "Self samples" : "Calls",
        (row) => row.count,
        (count) => (count || facts.source !== "functions" ? formatCount(count) : "–"),
    );
    return {
        rows,
        columns: [
            LABEL_COLUMN,
            figureColumn("Self", (row) => row.self, format, false),
            {...figureColumn("Self %", (row) => row.self, share), hasMeter: true},
            figureColumn("Total", (row) => row.total, format, false),
            ...(rows[0]?.durations
                ? [counts, perCall("Mean", 1), perCall("Max", 2)]
                : [figureColumn("Total %", (/** @type {Row} */ row) => row.total, share), counts]),
        ],
        note: facts.omittedRows
            ? `Left out: the ${countOf(facts.omittedRows, "label")} of least ` +
              `total cost, with ${share(facts.omittedSelf)} of the run as their self cost.`
            : "",
    };
}

/** @param {Costs} before @param {Costs} after @returns {Sheet<Change>} */
export function sheetOfChanges(before, after) {
    const {format} = after;
    /** @type {(key: keyof Change["after"]) => (row: Change) => number} */
    const changeIn = (key) => (row) => row.after[key] - row.before[key];
    const self = changeIn("self");
    /** @type {(heading: string, key: "before"|"after", absence: string) => Column<Change>} */
    const side = (heading, key, absence) => ({
        heading,
        isMinor: true,
        key: (row) => row[key].self,
        text: (row) => (row.presence === absence ? "–" : format(row[key].self)),
    });
    const total = figureColumn("Total ±", changeIn("total"), (size) => formatChange(size, format));
    return {
        rows: [...new Set([...after.rows.keys(), ...before.rows.keys()])].map((label) =>
            changeOf(label, before, after),
        ),
        columns: [
            LABEL_COLUMN,
            {
                heading: "Self change",
                key: (row) => Math.abs(self(row)),
                trend: self,
                hasMeter: true,
                text: (row) => formatChange(self(row), format),
            },
            {
                heading: "Relative",
                trend: self,
                key: (row) =>
                    row.presence === "new" ? Infinity : self(row) / row.before.self || 0,
                text: (row) =>
                    row.presence === "both"
                        ? formatRelativeChange(row.before.self, row.after.self)
                        : row.presence,
            },
            side("Self before", "before", "new"),
            side("Self after", "after", "gone"),
            ...(page.runs[0].countsRecursionTwice ? [] : [total]),
            figureColumn(
                after.isSampled ? "Self samples ±" : "Calls ±",
                changeIn("count"),
                (size) => formatChange(size, formatCount),
            ),
        ],
        note:
            before.facts.omittedRows || after.facts.omittedRows
                ? "Left out: the labels whose total cost is among the least in both runs."
                : "",
    };
}

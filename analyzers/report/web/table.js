// The table of labels, or of their changes: sorted by any column, filtered by the search, and drawn
// a page at a time.
/* global data, state, select, onChange, byId, add, addName, setNote, trendOf, onKeys, countOf,
   formatCount, formatCost, formatShare, formatChange, formatRelativeChange */
/* exported startTable */
"use strict";

/**
 * @typedef {{heading: string, key: (row: any) => number|string, text?: (row: any) => string,
 *     trend?: (row: any) => number, meter?: boolean}} Column
 * @typedef {{name: string, rows: {label: number}[], columns: Column[], sortBy: Column,
 *     note: string}} View
 */

/** @type {Column} */
const LABEL_COLUMN = {heading: "Label", key: (row) => data.labels[row.label]};

/** @param {string} heading @param {(row: any) => number} key @param {Function} [format] */
function figureColumn(heading, key, format = formatCost) {
    return {heading, key, text: (row) => format(key(row))};
}

/** @returns {View} */
function viewOfCosts() {
    const self = figureColumn("Self", (row) => row.self);
    const perCall = (heading, key) => ({
        heading, key: (row) => row[key], text: (row) => (row.count ? formatCost(row[key]) : "–"),
    });
    const counts = data.isSampled || data.isCounted ? [
        figureColumn("Total %", (row) => row.total, formatShare),
        figureColumn(data.isSampled ? "Self samples" : "Calls", (row) => row.count,
            (count) => (count || data.isSampled ? formatCount(count) : "–")),
    ] : [
        figureColumn("Calls", (row) => row.count, formatCount),
        perCall("Mean", "mean"), perCall("Max", "max"),
    ];
    return {
        name: "After", rows: data.rows, sortBy: self,
        columns: [
            LABEL_COLUMN, self,
            {...figureColumn("Self %", (row) => row.self, formatShare), meter: true},
            figureColumn("Total", (row) => row.total), ...counts,
        ],
        note: data.omittedRows ? `Left out: the ${countOf(data.omittedRows, "label")} of least ` +
            `total cost, with ${formatShare(data.omittedSelf)} of the run as their self cost.` : "",
    };
}

/** @returns {View} */
function viewOfChanges() {
    const changeIn = (key) => (row) => row.after[key] - row.before[key];
    const self = changeIn("self");
    const side = (heading, key, absence) => ({
        heading, key: (row) => row[key].self,
        text: (row) => (row.presence === absence ? "–" : formatCost(row[key].self)),
    });
    const impact = {
        heading: "Self change", key: (row) => Math.abs(self(row)), trend: self, meter: true,
        text: (row) => formatChange(self(row)),
    };
    const relative = {
        heading: "Relative", trend: self,
        key: (row) => (row.presence === "new" ? Infinity : self(row) / row.before.self || 0),
        text: (row) => (row.presence === "both"
            ? formatRelativeChange(row.before.self, row.after.self) : row.presence),
    };
    const total = figureColumn("Total ±", changeIn("total"), formatChange);
    return {
        name: "Changes", rows: data.changes, sortBy: impact,
        columns: [
            LABEL_COLUMN, impact, relative,
            side("Self before", "before", "new"), side("Self after", "after", "gone"),
            ...(data.before.countsRecursionTwice ? [] : [total]),
            figureColumn(data.isSampled ? "Self samples ±" : "Calls ±", changeIn("count"),
                (size) => formatChange(size, formatCount)),
        ],
        note: data.omittedChanges
            ? `Left out: the ${countOf(data.omittedChanges, "label")} that changed least.` : "",
    };
}

class LabelTable {
    constructor() {
        this.body = byId("table").tBodies[0];
        /** The rows that match the search, in order. The body has the first of them. */
        this.rows = [];
        this.pageSize = 100;
        const move = (step) => (event) => this.choose(event.target.sectionRowIndex + step);
        onKeys(this.body, {
            ArrowDown: move(1), ArrowUp: move(-1), PageDown: move(10), PageUp: move(-10),
            Home: move(-Infinity), Enter: move(0),
        });
        this.body.addEventListener("click", (event) => {
            this.choose(event.target.closest("tr").sectionRowIndex);
        });
        byId("more").addEventListener("click", () => {
            const first = this.body.rows.length;
            this.extend(first + this.pageSize);
            this.body.rows[first].focus();
        });
        onChange("search", () => this.draw());
        onChange("selection", () => this.markSelection(true));
    }

    /** @param {View} view */
    show(view) {
        this.view = view;
        const head = byId("table").tHead;
        head.textContent = "";
        const line = add(head, "tr");
        this.headings = view.columns.map((column) => {
            const cell = Object.assign(add(line, "th"), {scope: "col"});
            add(cell, "button", "", column.heading).onclick = () => this.sort(column);
            return cell;
        });
        const metered = view.columns.find((column) => column.meter);
        this.largest = view.rows.reduce((most, row) => Math.max(most, metered.key(row)), 1);
        this.sortBy = null;
        this.sort(view.sortBy);
    }

    /** Sorting by one column again reverses the order. @param {Column} column */
    sort(column) {
        this.isRising = column === this.sortBy ? !this.isRising : column === LABEL_COLUMN;
        this.sortBy = column;
        this.headings.forEach((cell) => cell.removeAttribute("aria-sort"));
        this.headings[this.view.columns.indexOf(column)]
            .setAttribute("aria-sort", this.isRising ? "ascending" : "descending");
        this.draw();
    }

    draw() {
        const {key} = this.sortBy;
        const sign = this.isRising ? 1 : -1;
        this.rows = this.view.rows.filter((row) => !state.matches || state.matches[row.label]);
        const order = (left, right) => (left > right) - (left < right);
        this.rows.sort((left, right) => sign * order(key(left), key(right)));
        this.body.textContent = "";
        this.extend(this.pageSize);
        byId("table-scroller").scrollTop = 0;
        const none = state.matches ? "No label matches."
            : `There are no ${data.isSampled ? "samples" : "intervals"}.`;
        setNote("table-note", !this.rows.length && none, this.view.note);
    }

    /** @param {number} count How many rows the body should have at least. */
    extend(count) {
        for (const row of this.rows.slice(this.body.rows.length, count)) {
            const line = add(this.body, "tr");
            addName(line, "td", row.label);
            this.view.columns.slice(1).forEach((column) => this.addCell(line, row, column));
        }
        const rest = this.rows.length - this.body.rows.length;
        byId("more").hidden = !rest;
        byId("more").textContent = `Show more (${formatCount(rest)} to go)`;
        this.markSelection(false);
    }

    /** @param {Node} line @param {Object} row @param {Column} column */
    addCell(line, row, column) {
        const cell = add(line, "td", column.trend && trendOf(column.trend(row)));
        add(cell, "span", "", column.text(row));
        if (!column.meter) return;
        cell.classList.add("meter");
        cell.classList.toggle("wide", Boolean(column.trend));
        cell.style.setProperty("--share", formatShare(column.key(row), this.largest));
    }

    /** @param {number} wanted The index of a row, which may lie beyond either end. */
    choose(wanted) {
        const index = Math.max(Math.min(wanted, this.rows.length - 1), 0);
        select(this.rows[index].label);
        this.body.rows[index].focus();
    }

    /** Only one row is a tab stop. @param {boolean} shouldReveal */
    markSelection(shouldReveal) {
        const index = this.rows.findIndex((row) => row.label === state.selected);
        if (shouldReveal && index >= this.body.rows.length) this.extend(index + 10);
        const line = this.body.rows[index];
        for (const other of Array.from(this.body.querySelectorAll("[tabindex]"))) {
            other.removeAttribute("aria-current");
            other.removeAttribute("tabindex");
        }
        if (this.rows.length) (line || this.body.rows[0]).tabIndex = 0;
        if (!line) return;
        line.setAttribute("aria-current", "true");
        // Not scrollIntoView(), which would also move the page away from what was clicked.
        const scroller = byId("table-scroller");
        const top = line.offsetTop - scroller.scrollTop;
        if (shouldReveal && (top < line.offsetHeight || top > scroller.clientHeight))
            scroller.scrollTop = line.offsetTop - scroller.clientHeight / 2;
    }
}

function startTable() {
    const table = new LabelTable();
    const views = data.changes ? [viewOfChanges(), viewOfCosts()] : [viewOfCosts()];
    const buttons = views.map((view) => add(byId("views"), "button", "", view.name));
    const show = (chosen) => {
        buttons.forEach((button, index) => button.setAttribute("aria-pressed", index === chosen));
        table.show(views[chosen]);
    };
    buttons.forEach((button, index) => button.addEventListener("click", () => show(index)));
    byId("views").hidden = views.length === 1;
    show(0);
}

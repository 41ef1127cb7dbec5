// The table of labels: sorted by any column, filtered by the search, and drawn a page at a time.
import {LABEL_COLUMN, sheetOfChanges, sheetOfCosts} from "./columns.js";
import {add, addName, byId, makeSwitch, onKeys, setNote, trendOf} from "./elements.js";
import {countOf, formatCount, formatShare} from "./format.js";
import {page} from "./payload.js";
import {select, shown, update, view, watch} from "./state.js";

const PAGE_SIZE = 100;

export class LabelTable {
    constructor() {
        const table = /** @type {HTMLTableElement} */ (byId("table"));
        this.head = table.createTHead();
        this.body = table.tBodies[0];
        /** @type {import("./columns.js").Sheet<any>} */
        this.sheet = {rows: [], columns: [], note: ""};
        /** Those that the filters leave, in order. The body has some of them, from `first` on. */
        this.rows = /** @type {{label: number}[]} */ ([]);
        this.first = 0;
        this.largest = 1;
        /** A label that was selected after the search, and is listed although it does not match. */
        this.guest = -1;
        this.listen();
    }

    listen() {
        /** @param {Event} event */
        const indexOf = ({target}) => {
            const line = target instanceof Element ? target.closest("tr") : null;
            return this.first + (line?.sectionRowIndex ?? 0);
        };
        /** @type {(step: number) => (event: Event) => void} */
        const move = (step) => (event) => this.choose(indexOf(event) + step, "table");
        onKeys(this.body, {
            ArrowDown: move(1),
            ArrowUp: move(-1),
            PageDown: move(10),
            PageUp: move(-10),
            Home: move(-Infinity),
            End: move(Infinity),
            Enter: move(0),
        });
        this.body.addEventListener("click", (event) => this.choose(indexOf(event)));
        byId("more").onclick = () => this.turnTo(this.first + this.body.rows.length);
        byId("earlier").onclick = () => this.turnTo(this.first - 1);
        const showTrend = makeSwitch(
            "trends",
            [
                ["", "All"],
                ["worse", "Grew"],
                ["better", "Fell"],
            ],
            (trend) => update({trend}),
        );
        watch(["costs"], () => this.takeCosts());
        watch(["search", "trend"], () => {
            this.guest = -1;
            showTrend(view.trend);
        });
        watch(["label"], () => {
            this.guest = shown.selected;
        });
        watch(["costs", "search", "trend", "sort"], () => this.draw());
        watch(["label"], () => this.revealSelection());
    }

    takeCosts() {
        const {costs, before} = shown;
        this.sheet = before ? sheetOfChanges(before, costs) : sheetOfCosts(costs);
        const {rows, columns} = this.sheet;
        byId("trends").hidden = !before;
        this.head.textContent = "";
        const line = add(this.head, "tr");
        for (const column of columns) {
            const cell = Object.assign(add(line, "th", column.isMinor ? "minor" : ""), {
                scope: "col",
            });
            add(cell, "button", "", column.heading).onclick = () => {
                const {sortBy, isReversed} = this.findOrder();
                update({sort: (column === sortBy && !isReversed ? "-" : "") + column.heading});
            };
        }
        const metered = columns.find((column) => column.hasMeter) ?? columns[1];
        this.largest = rows.reduce((most, row) => Math.max(most, Number(metered.key(row))), 1);
    }

    findOrder() {
        const {columns} = this.sheet;
        const found = columns.find((column) => column.heading === view.sort.replace(/^-/, ""));
        return {sortBy: found ?? columns[1], isReversed: Boolean(found) && view.sort[0] === "-"};
    }

    /** @param {{label: number}} row */
    isListed(row) {
        const trend = view.trend && this.sheet.columns[1].trend;
        return (
            row.label === this.guest ||
            ((!shown.matches || shown.matches[row.label]) &&
                (!trend || trendOf(trend(row)) === view.trend))
        );
    }

    draw() {
        if (!this.sheet.columns.length) return;
        const {sortBy, isReversed} = this.findOrder();
        const sign = isReversed === (sortBy === LABEL_COLUMN) ? -1 : 1;
        this.sheet.columns.forEach((column, index) => {
            const cell = this.head.rows[0].cells[index];
            if (column !== sortBy) cell.removeAttribute("aria-sort");
            else cell.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
        });
        /** @type {(left: number|string, right: number|string) => number} */
        const order = (left, right) => Number(left > right) - Number(left < right);
        this.rows = this.sheet.rows
            .filter((row) => this.isListed(row))
            .sort(
                (left, right) =>
                    sign * order(sortBy.key(left), sortBy.key(right)) ||
                    order(LABEL_COLUMN.key(left), LABEL_COLUMN.key(right)),
            );
        this.fill(0, PAGE_SIZE);
        byId("table-scroller").scrollTop = 0;
        const {facts} = shown.costs;
        const none = this.sheet.rows.length
            ? "No label matches."
            : `There are no ${facts.source}${shown.range ? " in the range" : ""}.`;
        setNote(
            "table-note",
            !this.rows.length && none,
            this.sheet.note,
            page.shortenedLabels &&
                `${countOf(page.shortenedLabels, "very long name")} lost the middle.`,
            !shown.range &&
                facts.unfinished &&
                `In the run, ${countOf(facts.unfinished, "interval")} ` +
                    "had no end, as after exit() or in a snapshot; " +
                    "each counts up to the last time known.",
        );
    }

    /**
     * Makes the body hold the rows from `first` to `end`.
     * @param {number} first
     * @param {number} end
     */
    fill(first, end) {
        this.first = Math.max(first, 0);
        this.body.textContent = "";
        for (const row of this.rows.slice(this.first, end)) {
            const line = Object.assign(add(this.body, "tr"), {tabIndex: -1});
            addName(line, "td", row.label);
            this.sheet.columns.slice(1).forEach((column) => this.addCell(line, row, column));
        }
        const rest = this.rows.length - this.first - this.body.rows.length;
        Object.assign(byId("more"), {
            hidden: !rest,
            textContent: `Show more (${formatCount(rest)} to go)`,
        });
        Object.assign(byId("earlier"), {
            hidden: !this.first,
            textContent: `Show earlier (${formatCount(this.first)} to go)`,
        });
        this.markSelection();
    }

    /** @param {Node} line @param {object} row @param {import("./columns.js").Column<any>} column */
    addCell(line, row, column) {
        const cell = add(line, "td", column.trend && trendOf(column.trend(row)));
        add(cell, "span", "", column.text(row));
        if (column.isMinor) cell.classList.add("minor");
        if (!column.hasMeter) return;
        cell.classList.add("meter");
        cell.classList.toggle("wide", Boolean(column.trend));
        cell.style.setProperty("--share", formatShare(Number(column.key(row)), this.largest));
    }

    /** The element of a row. The body grows to a row that is near, and jumps to one that is far. */
    lineAt(/** @type {number} */ index) {
        const end = this.first + this.body.rows.length;
        if (index < this.first - PAGE_SIZE || index >= end + PAGE_SIZE)
            this.fill(index - PAGE_SIZE / 2, index + PAGE_SIZE / 2);
        else if (index < this.first) this.fill(this.first - PAGE_SIZE, end);
        else if (index >= end) this.fill(this.first, end + PAGE_SIZE);
        return this.body.rows[index - this.first];
    }

    /** @param {number} index */
    turnTo(index) {
        this.lineAt(index).focus();
    }

    /**
     * @param {number} wanted A row's index, perhaps beyond either end.
     * @param {string} [gesture]
     */
    choose(wanted, gesture) {
        if (!this.rows.length) return;
        const {label} = this.rows[Math.max(Math.min(wanted, this.rows.length - 1), 0)];
        select(label, gesture);
        this.turnTo(this.rows.findIndex((row) => row.label === label));
    }

    /** Selects the first match. */
    enter() {
        this.choose(this.rows.findIndex((row) => !shown.matches || shown.matches[row.label]));
    }

    /** Only one row is a tab stop. */
    markSelection() {
        const lines = Array.from(this.body.rows);
        const index = this.rows.findIndex((row) => row.label === shown.selected) - this.first;
        lines.forEach((line, at) => {
            line.tabIndex = at === (lines[index] ? index : 0) ? 0 : -1;
            if (at === index) line.setAttribute("aria-current", "true");
            else line.removeAttribute("aria-current");
        });
    }

    revealSelection() {
        const find = () => this.rows.findIndex((row) => row.label === shown.selected);
        if (find() < 0 && (view.search || view.trend)) this.draw();
        const line = find() < 0 ? null : this.lineAt(find());
        this.markSelection();
        if (!line) return;
        // Not scrollIntoView(), which would also move the page away from what was clicked.
        const scroller = byId("table-scroller");
        const top = line.offsetTop - scroller.scrollTop;
        if (top < this.head.offsetHeight || top + line.offsetHeight > scroller.clientHeight)
            scroller.scrollTop = line.offsetTop - scroller.clientHeight / 2;
    }
}

// How figures are spelled.

const grouping = new Intl.NumberFormat("en-US");
/** @type {[digits: number, name: string][]} */
const TIME_UNITS = [
    [9, "s"],
    [6, "ms"],
    [3, "µs"],
    [0, "ns"],
];

/** @param {number|bigint} count */
export function formatCount(count) {
    return grouping.format(count);
}

/** @param {number} count @param {string} noun @param {string} [plural] */
export function countOf(count, noun, plural = `${noun}s`) {
    return `${formatCount(count)} ${count === 1 ? noun : plural}`;
}

/**
 * Rounds as mmprof's tables do.
 * @param {number} time In nanoseconds.
 */
export function formatTime(time) {
    if (time < 1000) return `${Math.round(time)} ns`;
    /** @type {[number, string][]} */
    const scales = [
        [10, "µs"],
        [1e4, "ms"],
        [1e7, "s"],
    ];
    const [step, name] = scales.find(([size]) => Math.round(time / size) < 1e5) ?? scales[2];
    return `${(Math.round(time / step) / 100).toFixed(2)} ${name}`;
}

/**
 * A point in time, with enough digits to tell it from one that is `resolution` away.
 * @param {number} time
 * @param {number} resolution
 * @param {number} [magnitude] A time that chooses the unit.
 */
export function formatMoment(time, resolution, magnitude = time) {
    const [digits, name] = TIME_UNITS.find(([power]) => magnitude >= 10 ** power) ?? TIME_UNITS[3];
    const decimals = Math.max(digits - Math.floor(Math.log10(Math.max(resolution, 1))), 0);
    return `${(time / 10 ** digits).toFixed(decimals)} ${name}`;
}

/**
 * As --from takes it, with no digit lost.
 * @param {number} time
 */
export function formatExactTime(time) {
    return formatMoment(time, 1)
        .replace(/\.0* |(\.\d*?)0* | /, "$1")
        .replace("µ", "u");
}

/**
 * The inverse of formatExactTime(), or NaN.
 * @param {string} text
 */
export function parseTime(text) {
    const [, number, unit = "ns"] = /^\s*([\d.]+)\s*(s|ms|[uµ]s|ns)?\s*$/i.exec(text) ?? [];
    const found = TIME_UNITS.find(([, name]) => name === unit.toLowerCase().replace("u", "µ"));
    return Math.round(Number(`${number}e${found?.[0]}`));
}

/** @param {number} part @param {number} whole */
export function formatShare(part, whole) {
    return `${(whole ? (100 * part) / whole : 0).toFixed(2)}%`;
}

/** @param {number} change @param {(size: number) => string} format */
export function formatChange(change, format) {
    return change ? (change > 0 ? "+" : "−") + format(Math.abs(change)) : "0";
}

/**
 * As in mmprof's tables, a small change gets more digits, so that it never reads as none.
 * @param {number} before
 * @param {number} after
 */
export function formatRelativeChange(before, after) {
    if (!before) return after ? "from 0" : "0";
    return formatChange(after - before, (size) => {
        const percent = (100 * size) / before;
        return percent < 0.001 ? "<0.001%" : `${percent.toFixed(percent < 1 ? 3 : 2)}%`;
    });
}

/** @param {string} message As mmprof prints it. */
export function toSentence(message) {
    return `${message.replace(/^(?!mmprof)./, (first) => first.toUpperCase())}.`;
}

// What a search matches.

/**
 * Case is ignored. Text that occurs in a label is taken literally, so that "[u8; 4]" finds itself.
 * Anything else is tried as a regular expression.
 * @param {string} query
 * @param {string[]} labels
 * @returns {(label: string) => boolean}
 */
export function parseQuery(query, labels) {
    const quoted = new RegExp(query.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&"), "i");
    let pattern = quoted;
    try {
        if (!labels.some((label) => quoted.test(label))) pattern = new RegExp(query, "i");
    } catch {
        // A half-typed expression matches nothing, like the text itself.
    }
    return (label) => pattern.test(label);
}

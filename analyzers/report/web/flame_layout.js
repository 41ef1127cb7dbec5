// Where the flame graph's boxes go at one zoom, and how the address names that zoom.
import {digestOf} from "../../flamegraph/address.js";

/**
 * @typedef {import("./frames.js").Frame} Frame
 *
 * @typedef {object} Zoom A frame, or only its narrower children.
 * @property {Frame} frame
 * @property {number} skipped How many of its widest children are out of sight, or -1.
 *
 * @typedef {object} Box A frame, or a hatched box for its children that are too narrow to draw.
 * @property {Frame} frame
 * @property {number} skipped For a hatched box, how many children are drawn; otherwise -1.
 * @property {number} row
 * @property {number} left As a share of the graph's width, like `width`.
 * @property {number} width
 * @property {boolean} isAncestor
 */

const LEAST_WIDTH = 3;
const BOX_LIMIT = 50000;
const ANCESTOR_LIMIT = 4;

/**
 * The cost of a frame's children from `skipped` on.
 * @param {Zoom} zoom
 */
export function restOf({frame, skipped}) {
    return frame.children.slice(skipped).reduce((sum, {part}) => sum + part.total, frame.part.rest);
}

/**
 * A single program stands for everything.
 * @param {Frame} root
 */
export function topOf(root) {
    const [first] = root.children;
    return first && !first.part.isCode && first.part.total === root.part.total ? first : root;
}

/** @param {Zoom} zoom */
export function zoomText({frame, skipped}) {
    const path = [];
    for (let at = frame; at.parent; at = at.parent) path.push(digestOf(at.name));
    return path.reverse().join(".") + (skipped < 0 ? "" : `_${skipped}`);
}

/**
 * Follows the path as far as it leads.
 * @param {Frame} root
 * @param {string} text
 * @returns {Zoom}
 */
export function findZoom(root, text) {
    const [path, skipped] = text.split("_");
    let frame = root;
    for (const digest of path ? path.split(".") : []) {
        const child = frame.children.find(({name}) => digestOf(name) === digest);
        if (!child) return {frame: frame === root ? topOf(root) : frame, skipped: -1};
        frame = child;
    }
    if (/^\d+$/.test(skipped) && frame.children[Number(skipped)])
        return {frame, skipped: Number(skipped)};
    return {frame: frame === root ? topOf(root) : frame, skipped: -1};
}

/** @param {Frame} root @param {Zoom} zoom @param {number} pixels @returns {Box[]} By row. */
export function layOut(root, zoom, pixels) {
    const whole = zoom.skipped < 0 ? zoom.frame.part.total : restOf(zoom);
    const top = topOf(root);
    const ancestors = [];
    for (let at = zoom.frame; at !== top && at.parent && ancestors.length < ANCESTOR_LIMIT;)
        ancestors.unshift((at = at.parent));
    const boxes = [...ancestors, zoom.frame].map((frame, row) => ({
        frame,
        skipped: -1,
        row,
        left: 0,
        width: 1,
        isAncestor: frame !== zoom.frame || zoom.skipped >= 0,
    }));
    for (let index = ancestors.length; index < boxes.length; index++) {
        // which grows meanwhile
        const {frame, row, skipped: isRest} = boxes[index];
        if (isRest >= 0) continue;
        const isFocus = frame === zoom.frame;
        let {left} = boxes[index];
        let skipped = isFocus ? Math.max(zoom.skipped, 0) : 0;
        // A zoom into a hatched box always shows some of what that held.
        const forced = isFocus && zoom.skipped >= 0 ? skipped + pixels / LEAST_WIDTH / 2 : 0;
        for (const child of frame.children.slice(skipped)) {
            const width = child.part.total / whole;
            if ((width * pixels < LEAST_WIDTH && skipped >= forced) || boxes.length > BOX_LIMIT)
                break;
            boxes.push({frame: child, skipped: -1, row: row + 1, left, width, isAncestor: false});
            left += width;
            skipped++;
        }
        const width = restOf({frame, skipped}) / whole;
        if (width) boxes.push({frame, skipped, row: row + 1, left, width, isAncestor: false});
    }
    return boxes;
}

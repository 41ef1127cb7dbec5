// Keeps a view in the fragment of the address, so that Reload, Back and a copied link restore it.

/** Browsers refuse a page that rewrites its address at every step of the mouse. */
const PAUSE_IN_MS = 100;

let latestGesture = "";
let timer = 0;
/** @type {?string} */
let unwritten = null;

/** @param {"pushState"|"replaceState"} method @param {string} fragment */
function write(method, fragment) {
    try {
        history[method](null, "", location.href.split("#")[0] + fragment);
    } catch {
        // A sandboxed frame has no address of its own, and the view works without one.
    }
}

function flush() {
    clearTimeout(timer);
    timer = unwritten === null ? 0 : setTimeout(flush, PAUSE_IN_MS);
    if (unwritten !== null) write("replaceState", unwritten);
    unwritten = null;
}

/** @param {Object<string, string>} view Empty members are left out. */
export function fragmentOf(view) {
    const query = String(new URLSearchParams(Object.entries(view).filter(([, text]) => text)));
    return query && `#${query}`;
}

/**
 * @param {Object<string, string>} view
 * @param {string} [gesture] Changes of one gesture in a row, such as typing, are one step back.
 */
export function writeAddress(view, gesture = "") {
    if (gesture && gesture === latestGesture) {
        unwritten = fragmentOf(view);
        if (!timer) flush();
        return;
    }
    flush();
    latestGesture = gesture;
    write("pushState", fragmentOf(view));
}

/**
 * Calls the listener now, and at each move.
 * @param {(view: URLSearchParams) => void} listener
 */
export function followAddress(listener) {
    const read = () => {
        unwritten = null;
        latestGesture = "";
        listener(new URLSearchParams(location.hash.slice(1)));
    };
    addEventListener("popstate", read);
    read();
}

/**
 * A short name for a label in an address, the same in every run.
 * @param {string} text
 */
export function digestOf(text) {
    let hash = 0x811c9dc5;
    for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 16777619);
    return (hash >>> 1).toString(36);
}

// Asks mmprof view. A saved page never does.
import {emptied} from "./elements.js";
import {toSentence} from "./format.js";
import {page, Tree} from "./payload.js";

export const isServed = page.stamp !== null;

/**
 * @param {"costs"|"timeline"|"source"} topic
 * @param {Object<string, string|number>} question
 * @returns {Promise<{answer: any, tree: Tree}>}
 */
export async function ask(topic, question) {
    const query = new URLSearchParams({...question, stamp: String(page.stamp)});
    const response = await fetch(`${topic}?${query}`).catch(() => {
        throw new Error("mmprof view has stopped; start it again to go on");
    });
    if (!response.ok) throw new Error(await response.text());
    const answer = await response.json();
    return {answer, tree: new Tree(answer)};
}

/** @param {string} text Empty once all is well again. */
export function showProblem(text) {
    const problem = emptied("problem");
    problem.hidden = !text;
    problem.append(text && toSentence(text));
}

/**
 * The server answers one question at a time, so a part of the page has only one on its way. Calls
 * that come meanwhile are made up for by one more run.
 * @param {HTMLElement[]} elements They are marked as busy meanwhile.
 * @param {() => Promise<void>} work
 */
export function oneAtATime(elements, work) {
    let isRunning = false;
    let isWanted = false;
    /** @param {boolean} isBusy */
    const mark = (isBusy) => {
        isRunning = isBusy;
        elements.forEach((element) => element.setAttribute("aria-busy", String(isBusy)));
    };
    return async () => {
        isWanted = true;
        if (isRunning) return;
        mark(true);
        while (isWanted) {
            isWanted = false;
            await work().catch((error) => showProblem(error.message));
        }
        mark(false);
    };
}

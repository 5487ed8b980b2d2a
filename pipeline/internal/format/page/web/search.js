// The search box. It marks functions in every view, and steps through them in the one that is shown.

import { byId, onKeys, typedById } from "./dom.js";
import { timeUnder } from "./figures.js";
import { formatCount, formatShare } from "./format.js";

/** @import { Model } from "./model.js" */

/**
 * @param {Model} model
 * @param {(step: number) => string} findNext
 */
export function setUpSearch(model, findNext) {
  const input = typedById("search", HTMLInputElement);
  const step = (/** @type {number} */ direction) => {
    if (model.found())
      byId("matches").textContent = `${describeMatches(model)} · ${findNext(direction) || "none in this view"}`;
  };
  input.addEventListener("input", () => model.go({ query: input.value }));
  onKeys(input, { Enter: (event) => step(event.shiftKey ? -1 : 1), Escape: () => model.go({ query: "" }) });
  byId("next").addEventListener("click", () => step(1));
  byId("previous").addEventListener("click", () => step(-1));
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || document.activeElement === input) return;
    event.preventDefault();
    input.focus();
    input.select();
  });
}

/** @param {Model} model */
export function drawSearch(model) {
  const input = typedById("search", HTMLInputElement);
  if (input.value !== model.state.query) input.value = model.state.query;
  byId("matches").textContent = describeMatches(model);
}

/** @param {Model} model */
function describeMatches(model) {
  const found = model.found();
  if (!found) return "";
  const figures = model.figures().filter(({ func }) => found[func]);
  const { time, lacksPaths } = timeUnder(model.trace, model.sums(), figures);
  const about = lacksPaths ? "~" : model.about();
  return `${about}${formatShare(time, model.sums().time)} in ${formatCount(figures.length, "function")}`;
}

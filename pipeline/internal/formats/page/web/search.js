// The search box. It marks functions in every view, and steps through them in the one that is shown.

import { byId, onKeys, typedById } from "./dom.js";
import { formatCount } from "./format.js";

/** @import { Model } from "./model.js" */

/**
 * @param {Model} model
 * @param {(step: number) => string} findNext
 */
export function setUpSearch(model, findNext) {
  const input = typedById("search", HTMLInputElement);
  const step = (/** @type {number} */ direction) => {
    if (model.found()) byId("matches").textContent = findNext(direction) || "None in this view";
  };
  input.addEventListener("input", () => model.adjust({ query: input.value }));
  onKeys(input, { Enter: (event) => step(event.shiftKey ? -1 : 1), Escape: () => model.adjust({ query: "" }) });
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
  const found = model.found();
  byId("matches").textContent = found
    ? formatCount(model.figures().filter(({ func }) => found[func]).length, "function")
    : "";
}

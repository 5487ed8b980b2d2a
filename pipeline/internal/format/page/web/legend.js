// What each colour means.

import { byId, element } from "./dom.js";
import { formatShare } from "./format.js";

/** @import { Category } from "./data.js" */
/** @import { Model } from "./model.js" */

/** @type {[Category, string][]} */
const CATEGORIES = [
  ["app", "App"],
  ["framework", "Framework"],
  ["library", "Libraries"],
  ["kernel", "Kernel"],
  ["interrupt", "Handlers, without callees"],
];

/** @param {Model} model */
export function drawLegend(model) {
  const { trace, state } = model;
  /** @type {Map<Category, number>} */
  const times = new Map();
  for (const { func, self } of model.figures()) {
    const { category } = trace.functions[func];
    times.set(category, (times.get(category) ?? 0) + self);
  }
  const inTimeline = state.view === "timeline" && trace.ordered;
  // The timeline also draws what is outside the range, and on the cores, other threads.
  const isDrawn = (/** @type {Category} */ category) =>
    times.has(category) || (inTimeline && trace.functions.some((func) => func.category === category));
  byId("legend").replaceChildren(
    ...CATEGORIES.filter(([category]) => isDrawn(category)).map(([category, name]) =>
      element(
        "li",
        `swatch ${category}`,
        `${name} ${model.about()}${formatShare(times.get(category) ?? 0, model.sums().time)}`,
      ),
    ),
  );
  const found = inTimeline ? "Found" : "Found, but too thin to draw";
  /** @type {[boolean, string, string][]} */
  const marks = [
    [inTimeline, "running", trace.clocks.includes("thread") ? "Running" : "In a call"],
    [inTimeline && trace.clocks.includes("thread"), "pale", "Switched out"],
    [inTimeline && trace.cores > 0, "task", "Has the core"],
    [inTimeline && trace.cores > 0, "idle", "Idle"],
    [inTimeline, "dotted", "Estimate"],
    [inTimeline && state.range !== null, "accent", "Range"],
    [state.view !== "bottom-up", "mark", model.found() ? found : "Selected"],
    [state.view !== "bottom-up" && model.found() !== null, "dimmed", "Not found"],
  ];
  byId("marks").replaceChildren(
    ...marks.filter(([isShown]) => isShown).map(([, colour, name]) => element("li", `swatch ${colour}`, name)),
  );
}

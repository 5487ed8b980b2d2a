// Joins the views to the selection that they share.

import { BottomUp } from "./bottomup.js";
import { Cursor } from "./cursor.js";
import { loadTrace } from "./data.js";
import { byId, moveByArrows, showStatus } from "./dom.js";
import { Finder } from "./finder.js";
import { Flame } from "./flame.js";
import { Folder } from "./folder.js";
import { drawHeader, setUpHeader } from "./header.js";
import { drawLegend } from "./legend.js";
import { Model, cached } from "./model.js";
import { Navigation } from "./navigation.js";
import { drawSearch, setUpSearch } from "./search.js";
import { drawSource, revealHottestLine } from "./source.js";
import { Tables } from "./tables.js";
import { Timeline } from "./timeline.js";

/** @param {Model} model */
function start(model) {
  const timeline = new Timeline(model);
  const flame = new Flame(model);
  const bottomUp = new BottomUp(model);
  /** @type {Record<string, {findNext(step: number): string, showSelected(): void, status(): string}>} */
  const views = { timeline: new Finder(new Navigation(timeline, new Cursor(timeline))), flame, "bottom-up": bottomUp };
  const tables = new Tables(model, (func) => {
    model.go({ func });
    views[model.state.view].showSelected();
    revealHottestLine();
  });
  const tabs = [...byId("views").querySelectorAll("button")];
  for (const tab of tabs) tab.addEventListener("click", () => model.go({ view: tab.value }));
  moveByArrows(byId("views"));
  byId("hottest").addEventListener("click", revealHottestLine);
  setUpHeader(model);
  setUpSearch(model, (step) => views[model.state.view].findNext(step));

  const folder = new Folder(() => drawSource(model, folder));
  const parts = [
    cached(
      () => model.state.view,
      () => showView(tabs, model.state.view),
    ),
    cached(
      () => model.scope(),
      () => drawHeader(model),
    ),
    cached(
      () => `${model.scope()}/${model.state.view}/${model.state.query}`,
      () => drawSearch(model),
    ),
    cached(
      () => `${model.scope()}/${model.state.view}/${model.state.query}`,
      () => drawLegend(model),
    ),
    cached(
      () => `${model.scope()}/${model.state.func}`,
      () => drawSource(model, folder),
    ),
  ];
  model.onChange = () => {
    const focused = document.activeElement;
    const wasInDetails = byId("details").contains(focused);
    for (const draw of parts) draw();
    for (const view of [tables, timeline, flame, bottomUp]) view.draw();
    showStatus(views[model.state.view].status());
    if (focused !== document.body && !hasFocus())
      (wasInDetails ? byId("chosen") : focusOf(model.state.view))?.focus({ preventScroll: true });
  };
  model.onChange();
  document.body.dataset.ready = "true";
}

/**
 * @param {HTMLButtonElement[]} tabs
 * @param {string} view
 */
function showView(tabs, view) {
  for (const tab of tabs) {
    tab.ariaSelected = String(tab.value === view);
    tab.tabIndex = tab.value === view ? 0 : -1;
    byId(`${tab.value}-view`).hidden = tab.value !== view;
  }
}

/** Whether the focus is on something that is still there. */
function hasFocus() {
  const focused = document.activeElement;
  return focused !== null && focused !== document.body && focused.checkVisibility() && !focused.matches(":disabled");
}

/**
 * @param {string} view
 * @returns {HTMLElement | null} what takes the focus in it
 */
function focusOf(view) {
  return byId(`${view}-view`).querySelector('[tabindex="0"]:not([hidden])') ?? byId("search");
}

start(new Model(await loadTrace(byId("data").textContent ?? "")));

// Joins the views to the selection that they share.

import { BottomUp } from "./bottomup.js";
import { loadTrace } from "./data.js";
import { byId, moveByArrows, showStatus } from "./dom.js";
import { Flame } from "./flame.js";
import { drawHeader, setUpHeader } from "./header.js";
import { Model, cached } from "./model.js";
import { Navigation } from "./navigation.js";
import { drawSearch, setUpSearch } from "./search.js";
import { drawSource } from "./source.js";
import { Tables } from "./tables.js";
import { Timeline } from "./timeline.js";

/** @param {Model} model */
function start(model) {
  const timeline = new Timeline(model);
  const flame = new Flame(model);
  const bottomUp = new BottomUp(model);
  /** @type {Record<string, {findNext(step: number): string, showSelected(): void}>} */
  const views = { timeline: new Navigation(timeline), flame, "bottom-up": bottomUp };
  const tables = new Tables(model, (func) => {
    model.go({ func });
    views[model.state.view].showSelected();
  });
  const tabs = [...byId("views").querySelectorAll("button")];
  for (const tab of tabs) tab.addEventListener("click", () => model.go({ view: tab.value }));
  moveByArrows(byId("views"));
  setUpHeader(model);
  setUpSearch(model, (step) => views[model.state.view].findNext(step));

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
      () => `${model.scope()}/${model.state.func}`,
      () => drawSource(model),
    ),
  ];
  model.onChange = () => {
    for (const draw of parts) draw();
    for (const view of [tables, timeline, flame, bottomUp]) view.draw();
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
  showStatus("");
}

start(new Model(await loadTrace(byId("data").textContent ?? "")));

// The table of functions, and the callers and callees of the selected one.

import { byId, element, onKeys } from "./dom.js";
import { relativeFigures } from "./figures.js";
import { formatCount, formatNumber, formatTime, nameOf, shownParts } from "./format.js";
import { Grid, nameCell, numberCell, shareCell } from "./grid.js";
import { cached } from "./model.js";
import { SORTS } from "./state.js";

/** @import { Figure } from "./figures.js" */
/** @import { Model } from "./model.js" */

const byName = new Intl.Collator("en", { numeric: true }).compare;

export class Tables {
  /**
   * @param {Model} model
   * @param {(func: number) => void} select
   */
  constructor(model, select) {
    this.model = model;
    const choose = (/** @type {Figure} */ figure) => select(figure.func);
    this.functions = new Grid("functions", (figure) => this.rowOf(figure, true), choose);
    this.callers = new Grid("callers", (figure) => this.rowOf(figure, false, model.state.func), choose);
    this.callees = new Grid("callees", (figure) => this.rowOf(figure, false), choose);
    /** @type {[string, string][]} */
    const calls = model.trace.ordered ? [["Calls", "number calls"]] : [];
    this.functions.setHeadings([
      ["Function", ""],
      ["Exclusive", "number"],
      ["Excl. %", "share"],
      ["Inclusive", "number"],
      ["Incl. %", "share"],
      ...calls,
    ]);
    this.callers.setHeadings([["Called by", ""], ["Inclusive", "number"], ["%", "share"], ...calls]);
    this.callees.setHeadings([["Calls to", ""], ["Inclusive", "number"], ["%", "share"], ...calls]);
    this.listenToHeadings();
    this.fitColumns();
    this.shownOrder = this.order();
    const key = () => `${model.scope()}/${model.state.func}`;
    this.drawFunctions = cached(
      () => `${key()}/${this.order()}`,
      () => this.showFunctions(),
    );
    this.drawDetails = cached(key, () => this.showDetails());
  }

  /** A key for which functions are listed, and how. */
  order() {
    const { sort, reversed, query } = this.model.state;
    return `${sort}/${reversed}/${query}`;
  }

  listenToHeadings() {
    const { model } = this;
    const { head } = this.functions;
    const sorts = SORTS.slice(0, head.cells.length);
    const sortBy = (/** @type {string} */ sort) =>
      model.go({ sort, reversed: sort === model.state.sort && !model.state.reversed });
    const sortNext = (/** @type {number} */ step) =>
      sortBy(sorts[(sorts.indexOf(model.state.sort) + step + sorts.length) % sorts.length]);
    sorts.forEach((sort, column) => {
      head.cells[column].dataset.sort = sort;
      head.cells[column].addEventListener("click", () => sortBy(sort));
    });
    head.cells[0].tabIndex = 0;
    head.title = "Click a heading to sort, and again to reverse. Keys: the arrows, and Enter.";
    onKeys(head, { ArrowRight: () => sortNext(1), ArrowLeft: () => sortNext(-1), Enter: () => sortNext(0) });
  }

  /** Makes the columns of all tables wide enough for the largest figures, and the mark of an estimate. */
  fitColumns() {
    const { threads, nodes, costs, unit } = this.model.trace;
    const time = threads.reduce((sum, { root }) => sum + Math.max(nodes.total[root], nodes.wallTotal[root]), 0);
    const calls = costs.calls.reduce((sum, count) => sum + count, 0);
    document.body.style.setProperty("--time-digits", `${formatTime(time, unit).length + 1}ch`);
    document.body.style.setProperty("--calls-digits", `${formatNumber(calls).length + 1}ch`);
  }

  draw() {
    this.drawFunctions();
    this.drawDetails();
  }

  /**
   * @param {Figure} figure
   * @param {boolean} withSelf
   * @param {number} callee whose calls the figure counts
   */
  rowOf(figure, withSelf, callee = figure.func) {
    const { trace, state } = this.model;
    const { time } = this.model.sums();
    const about = this.model.about();
    const timeCells = (/** @type {number} */ spent) => [
      numberCell(about + formatTime(spent, trace.unit), spent, "number"),
      shareCell(spent, time, about),
    ];
    const row = element("tr", "", nameCell(trace.functions[figure.func]));
    if (withSelf) row.append(...timeCells(figure.self));
    row.append(...timeCells(figure.total));
    const aboutCalls = this.model.aboutCalls(callee);
    if (trace.ordered) row.append(numberCell(aboutCalls + formatNumber(figure.calls), figure.calls, "number calls"));
    row.ariaSelected = String(withSelf && figure.func === state.func);
    return row;
  }

  showFunctions() {
    const { model } = this;
    const { state, trace } = model;
    const figures = model.figures().filter(({ func }) => model.found()?.[func] ?? true);
    if (state.sort === "name") {
      const names = trace.functions.map((func) => Object.values(shownParts(func)).join(""));
      figures.sort((a, b) => byName(names[a.func], names[b.func]));
    } else {
      const field = /** @type {"self" | "total" | "calls"} */ (state.sort.replace("-share", ""));
      figures.sort((a, b) => b[field] - a[field]);
    }
    if (state.reversed) figures.reverse();
    const direction = (state.sort === "name") !== state.reversed ? "ascending" : "descending";
    for (const cell of this.functions.head.cells) cell.ariaSort = cell.dataset.sort === state.sort ? direction : null;
    if (this.shownOrder === this.order()) {
      this.functions.show(
        figures,
        figures.findIndex(({ func }) => func === state.func),
      );
    } else {
      this.functions.showFromTop(figures);
    }
    this.shownOrder = this.order();
  }

  showDetails() {
    const { model } = this;
    const { trace, state } = model;
    const func = trace.functions[state.func];
    const figure = model.figures().find((figure) => figure.func === state.func);
    byId("chosen").textContent = func ? nameOf(func) : "No function is selected";
    byId("relatives").hidden = !figure;
    const { callers, callees } = figure ? relativeFigures(trace, state, model.sums()) : { callers: [], callees: [] };
    this.callers.showFromTop(callers);
    this.callees.showFromTop(callees);
    if (!figure) {
      byId("chosen-facts").textContent = func
        ? "It does not run in the selected threads and range."
        : "Choose a row or a frame to see its callers and callees.";
      return;
    }
    const facts = [func.file, `${model.spell(figure.total)} inclusive`, `${model.spell(figure.self)} exclusive`];
    if (trace.ordered) facts.push(model.aboutCalls(state.func) + formatCount(figure.calls, "call"));
    byId("chosen-facts").textContent = facts.filter(Boolean).join(" · ");
  }
}

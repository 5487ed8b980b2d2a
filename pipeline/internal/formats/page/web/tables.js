// The table of functions, and the callers and callees of the selected one.

import { nameOf } from "./data.js";
import { byId, element, onKeys } from "./dom.js";
import { relativeFigures } from "./figures.js";
import { formatCount, formatNumber, formatShare, formatTime, formatTimeInWords } from "./format.js";
import { Grid, nameCell, numberCell, shareCell } from "./grid.js";
import { cached } from "./model.js";

/** @import { Figure } from "./figures.js" */
/** @import { Model } from "./model.js" */

/** What a click on each heading of the table sorts by. */
const SORTS = ["name", "self", "self", "total", "total", "calls"];

export class Tables {
  /**
   * @param {Model} model
   * @param {(func: number) => void} select
   */
  constructor(model, select) {
    this.model = model;
    const choose = (/** @type {Figure} */ figure) => select(figure.func);
    this.functions = new Grid("functions", (figure) => this.rowOf(figure, true), choose);
    this.callers = new Grid("callers", (figure) => this.rowOf(figure, false), choose);
    this.callees = new Grid("callees", (figure) => this.rowOf(figure, false), choose);
    /** @type {[string, string][]} */
    const calls = model.trace.ordered ? [["Calls", "number wide"]] : [];
    this.functions.setHeadings([
      ["Function", ""],
      ["Exclusive", "number wide"],
      ["Excl. %", "share"],
      ["Inclusive", "number wide"],
      ["Incl. %", "share"],
      ...calls,
    ]);
    this.callers.setHeadings([["Called by", ""], ["Inclusive", "number"], ["%", "share"], ...calls]);
    this.callees.setHeadings([["Calls to", ""], ["Inclusive", "number"], ["%", "share"], ...calls]);
    this.listenToHeadings();
    const key = () => `${model.scope()}/${model.state.func}`;
    this.drawFunctions = cached(
      () => `${key()}/${model.state.sort}/${model.state.query}`,
      () => this.showFunctions(),
    );
    this.drawDetails = cached(key, () => this.showDetails());
  }

  listenToHeadings() {
    const { head } = this.functions;
    [...head.cells].forEach((cell, column) => {
      cell.dataset.sort = SORTS[column];
      cell.addEventListener("click", () => this.model.go({ sort: SORTS[column] }));
    });
    const sorts = [...new Set(SORTS.slice(0, head.cells.length))];
    const sortNext = (/** @type {number} */ step) =>
      this.model.go({ sort: sorts.at((sorts.indexOf(this.model.state.sort) + step) % sorts.length) });
    head.cells[0].tabIndex = 0;
    head.title = "Click a heading, or press the arrows, to sort";
    onKeys(head, { ArrowRight: () => sortNext(1), Enter: () => sortNext(1), ArrowLeft: () => sortNext(-1) });
  }

  draw() {
    this.drawFunctions();
    this.drawDetails();
  }

  /**
   * @param {Figure} figure
   * @param {boolean} withSelf
   */
  rowOf(figure, withSelf) {
    const { trace, state } = this.model;
    const { time } = this.model.sums();
    const about = this.model.isApproximate() ? "~" : "";
    const timeCells = (/** @type {number} */ spent) => [
      numberCell(about + formatTime(spent, trace.unit), spent, withSelf ? "number wide" : "number"),
      shareCell(spent, time),
    ];
    const row = element("tr", "", nameCell(trace.functions[figure.func]));
    if (withSelf) row.append(...timeCells(figure.self));
    row.append(...timeCells(figure.total));
    const aboutCalls = this.model.sums().fromSamples ? "~" : "";
    if (trace.ordered) row.append(numberCell(aboutCalls + formatNumber(figure.calls), figure.calls, "number wide"));
    row.ariaSelected = String(withSelf && figure.func === state.func);
    return row;
  }

  showFunctions() {
    const { model } = this;
    const { state, trace } = model;
    /** @type {Record<string, (a: Figure, b: Figure) => number>} */
    const orders = {
      self: (a, b) => b.self - a.self,
      total: (a, b) => b.total - a.total,
      calls: (a, b) => b.calls - a.calls,
      name: (a, b) => (nameOf(trace.functions[a.func]) < nameOf(trace.functions[b.func]) ? -1 : 1),
    };
    const figures = model
      .figures()
      .filter(({ func }) => model.found()?.[func] ?? true)
      .sort(orders[state.sort]);
    [...this.functions.head.cells].forEach((cell, column) => {
      const direction = state.sort === "name" ? "ascending" : "descending";
      cell.ariaSort = SORTS.indexOf(state.sort) === column ? direction : null;
    });
    this.functions.show(
      figures,
      figures.findIndex(({ func }) => func === state.func),
    );
  }

  showDetails() {
    const { model } = this;
    const { trace, state } = model;
    const func = trace.functions[state.func];
    const figure = model.figures().find((figure) => figure.func === state.func);
    byId("chosen").textContent = func ? nameOf(func) : "No function is selected";
    byId("relatives").hidden = !figure;
    const { callers, callees } = figure ? relativeFigures(trace, state, model.sums()) : { callers: [], callees: [] };
    this.callers.show(callers);
    this.callees.show(callees);
    if (!figure) {
      byId("chosen-facts").textContent = func
        ? "It does not run in the selected threads and range."
        : "Choose a row or a frame to see its callers and callees.";
      return;
    }
    const spell = (/** @type {number} */ time) =>
      `${formatTimeInWords(time, trace.unit)} (${formatShare(time, model.sums().time)})`;
    const facts = [func.file, `${spell(figure.total)} inclusive`, `${spell(figure.self)} exclusive`];
    if (trace.ordered) facts.push(formatCount(figure.calls, "call"));
    byId("chosen-facts").textContent = facts.filter(Boolean).join(" · ");
  }
}

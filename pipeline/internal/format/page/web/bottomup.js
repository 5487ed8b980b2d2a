// The bottom-up tree: each function's own time, and the callers through which it was spent.

import { byId, element, onKeys } from "./dom.js";
import { fallsShort, relativeFigures } from "./figures.js";
import { formatTime, nameOf } from "./format.js";
import { Grid, nameCell, numberCell, shareCell } from "./grid.js";
import { cached } from "./model.js";

/** @import { Figure } from "./figures.js" */
/** @import { Model } from "./model.js" */
/** @import { Frame } from "./tree.js" */

/** @typedef {{frame: Frame, time: number}} Share a frame, and how much of the innermost function's time lies under it */

/**
 * @typedef {object} Branch
 * @property {number} func
 * @property {number} depth
 * @property {number} time
 * @property {boolean} isEstimate
 * @property {Share[]} shares those of its time that the tree has, which may lack the smallest paths
 * @property {boolean} open
 */

/** @param {Share[]} shares */
function byFunction(shares) {
  /** @type {Map<number, Share[]>} */
  const groups = new Map();
  for (const share of shares) {
    const { func } = share.frame;
    if (func < 0 || share.time === 0) continue;
    if (!groups.has(func)) groups.set(func, []);
    groups.get(func)?.push(share);
  }
  return groups;
}

/** @param {Share[]} shares */
function timeOf(shares) {
  return shares.reduce((sum, { time }) => sum + time, 0);
}

/**
 * Branches whose times are stored, and so are exact even where the tree lacks paths.
 * @param {Figure[]} figures
 * @param {Share[]} shares
 * @param {number} depth
 * @returns {Branch[]}
 */
function exactBranches(figures, shares, depth) {
  const groups = byFunction(shares);
  return figures
    .filter(({ self }) => self > 0)
    .map(({ func, self }) => ({
      func,
      depth,
      time: self,
      isEstimate: false,
      shares: groups.get(func) ?? [],
      open: false,
    }))
    .sort((a, b) => b.time - a.time);
}

export class BottomUp {
  /** @param {Model} model */
  constructor(model) {
    this.model = model;
    /** @type {Grid<Branch>} */
    this.grid = new Grid(
      "bottom-up",
      (branch) => this.rowOf(branch),
      (branch) => {
        this.setOpen(branch, !branch.open);
        model.go({ func: branch.func });
      },
    );
    this.grid.setHeadings([
      ["Function, and its callers", ""],
      ["Exclusive", "number"],
      ["%", "share"],
    ]);
    onKeys(this.grid.body, {
      ArrowRight: () => this.goIn(),
      ArrowLeft: () => this.goOut(),
      "*": () => this.openHeaviest(),
    });
    byId("bottom-up-merged").hidden = model.trace.droppedPaths === 0;
    const key = () => `${model.scope()}/${model.state.query}`;
    this.plant = cached(key, () => this.grid.showFromTop(this.roots()));
    this.mark = cached(
      () => `${key()}/${model.state.func}`,
      () => this.grid.show(this.grid.items, this.grid.cursor),
    );
  }

  roots() {
    const { model } = this;
    const figures = model.figures().filter(({ func }) => model.found()?.[func] ?? true);
    const shares = model.tree().frames.map((frame) => ({ frame, time: frame.self }));
    return exactBranches(figures, shares, 0);
  }

  /**
   * @param {Branch} branch
   * @returns {Branch[]} the largest first
   */
  callersOf(branch) {
    const { trace, state } = this.model;
    const shares = branch.shares.map(({ frame, time }) => ({ frame: frame.parent ?? frame, time }));
    if (branch.depth === 0) {
      return exactBranches(
        relativeFigures(trace, { ...state, func: branch.func }, this.model.sums()).callers,
        shares,
        1,
      );
    }
    // The paths that the tree lacks are taken to have come as the others did.
    const isEstimate = fallsShort(timeOf(shares), branch.time);
    const scale = isEstimate ? branch.time / timeOf(shares) : 1;
    const depth = branch.depth + 1;
    return [...byFunction(shares)]
      .map(([func, own]) => ({ func, depth, time: timeOf(own) * scale, isEstimate, shares: own, open: false }))
      .sort((a, b) => b.time - a.time);
  }

  /** @param {Branch} branch */
  hasCallers({ depth, shares, time }) {
    return shares.some(({ frame }) => frame.depth > 1) || (depth === 0 && fallsShort(timeOf(shares), time));
  }

  draw() {
    if (this.model.state.view !== "bottom-up") return;
    this.plant();
    this.mark();
  }

  status() {
    const { model } = this;
    const figure = model.figures().find(({ func }) => func === model.state.func);
    return figure ? `${model.spell(figure.self)} exclusive: ${nameOf(model.trace.functions[figure.func])}` : "";
  }

  /** @param {Branch} branch */
  rowOf(branch) {
    const { trace, state } = this.model;
    const hasCallers = this.hasCallers(branch);
    const twist = element("span", "twist", hasCallers ? (branch.open ? "▾" : "▸") : "");
    const about = branch.isEstimate ? "~" : this.model.about();
    const row = element(
      "tr",
      "",
      nameCell(trace.functions[branch.func], twist),
      numberCell(about + formatTime(branch.time, trace.unit), branch.time, "number"),
      shareCell(branch.time, this.model.sums().time, about),
    );
    row.style.setProperty("--depth", String(branch.depth));
    row.setAttribute("aria-level", String(branch.depth + 1));
    row.ariaExpanded = hasCallers ? String(branch.open) : null;
    row.ariaSelected = String(branch.func === state.func);
    return row;
  }

  /**
   * @param {Branch} branch
   * @param {boolean} open
   */
  setOpen(branch, open) {
    if (branch.open === open || !this.hasCallers(branch)) return;
    branch.open = open;
    const { items } = this.grid;
    const index = items.indexOf(branch);
    const next = items.findIndex((other, i) => i > index && other.depth <= branch.depth);
    const below = open ? this.callersOf(branch) : [];
    this.grid.show([...items.slice(0, index + 1), ...below, ...(next < 0 ? [] : items.slice(next))], index);
  }

  /** Opens the current row, or goes to its first caller. */
  goIn() {
    const { items, cursor } = this.grid;
    if (items[cursor].open) this.grid.moveTo(cursor + 1);
    else this.setOpen(items[cursor], true);
  }

  /** Closes the current row, or goes to the one that it is under. */
  goOut() {
    const { items, cursor } = this.grid;
    const { open, depth } = items[cursor];
    if (open) this.setOpen(items[cursor], false);
    else if (depth > 0) this.grid.moveTo(items.findLastIndex((other, i) => i < cursor && other.depth < depth));
  }

  /** Opens the current row, its largest caller, and so on. */
  openHeaviest() {
    const { grid } = this;
    const first = grid.cursor;
    const mostLevels = 50;
    for (let index = first; index < first + mostLevels && this.hasCallers(grid.items[index]); index++) {
      this.setOpen(grid.items[index], true);
    }
    grid.moveTo(first);
  }

  /**
   * @param {number} step
   * @returns {string} which of the functions that the search finds is selected
   */
  findNext(step) {
    const roots = this.grid.items.filter(({ depth }) => depth === 0);
    if (roots.length === 0) return "";
    const last = roots.findIndex(({ func }) => func === this.model.state.func);
    const index = last < 0 ? 0 : (last + step + roots.length) % roots.length;
    this.model.go({ func: roots[index].func });
    this.showSelected();
    return `${index + 1} of ${roots.length}`;
  }

  showSelected() {
    const { items } = this.grid;
    this.grid.show(
      items,
      items.findIndex(({ func, depth }) => depth === 0 && func === this.model.state.func),
    );
  }
}

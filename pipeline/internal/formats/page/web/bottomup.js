// The bottom-up tree: each function's own time, and the callers through which it was spent.

import { element, onKeys } from "./dom.js";
import { formatTime } from "./format.js";
import { Grid, nameCell, numberCell, shareCell } from "./grid.js";
import { cached } from "./model.js";

/** @import { Model } from "./model.js" */
/** @import { Frame } from "./tree.js" */

/** @typedef {{frame: Frame, time: number}} Share a frame, and how much of the innermost function's time lies under it */
/** @typedef {{func: number, depth: number, time: number, shares: Share[], open: boolean}} Branch */

/**
 * @param {Share[]} shares
 * @param {number} depth
 * @returns {Branch[]} one for each function, the largest first
 */
function branchesOf(shares, depth) {
  /** @type {Map<number, Branch>} */
  const branches = new Map();
  for (const share of shares) {
    const { func } = share.frame;
    if (func < 0 || share.time === 0) continue;
    const branch = branches.get(func) ?? { func, depth, time: 0, shares: [], open: false };
    branch.time += share.time;
    branch.shares.push(share);
    branches.set(func, branch);
  }
  return [...branches.values()].sort((a, b) => b.time - a.time);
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
      ArrowRight: () => this.setOpen(this.grid.items[this.grid.cursor], true),
      ArrowLeft: () => this.setOpen(this.grid.items[this.grid.cursor], false),
    });
    const key = () => `${model.scope()}/${model.state.query}`;
    this.plant = cached(key, () => this.grid.show(this.roots()));
    this.mark = cached(
      () => `${key()}/${model.state.func}`,
      () => this.grid.show(this.grid.items, this.grid.cursor),
    );
  }

  roots() {
    const { model } = this;
    const roots = branchesOf(
      model.tree().frames.map((frame) => ({ frame, time: frame.self })),
      0,
    );
    // The tree may lack the smallest paths, and the functions' own figures do not.
    const exact = new Map(model.figures().map(({ func, self }) => [func, self]));
    for (const root of roots) root.time = exact.get(root.func) ?? root.time;
    return roots.filter(({ func }) => model.found()?.[func] ?? true).sort((a, b) => b.time - a.time);
  }

  draw() {
    if (this.model.state.view !== "bottom-up") return;
    this.plant();
    this.mark();
  }

  /** @param {Branch} branch */
  rowOf(branch) {
    const { trace, state } = this.model;
    const hasCallers = branch.shares.some(({ frame }) => frame.depth > 1);
    const twist = element("span", "twist", hasCallers ? (branch.open ? "▾" : "▸") : "");
    const about = this.model.isApproximate() ? "~" : "";
    const row = element(
      "tr",
      "",
      nameCell(trace.functions[branch.func], twist),
      numberCell(about + formatTime(branch.time, trace.unit), branch.time, "number"),
      shareCell(branch.time, this.model.sums().time),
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
    if (branch.open === open) return;
    branch.open = open;
    const { items } = this.grid;
    const index = items.indexOf(branch);
    const next = items.findIndex((other, i) => i > index && other.depth <= branch.depth);
    const callers = branch.shares.map(({ frame, time }) => ({ frame: frame.parent ?? frame, time }));
    const below = open ? branchesOf(callers, branch.depth + 1) : [];
    this.grid.show([...items.slice(0, index + 1), ...below, ...(next < 0 ? [] : items.slice(next))], index);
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
    this.model.adjust({ func: roots[index].func });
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

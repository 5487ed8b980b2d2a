// The cost of each function, and of its callers and callees.

import { eachNode } from "./sums.js";

/** @import { Trace } from "./data.js" */
/** @import { State } from "./state.js" */
/** @import { Sums } from "./sums.js" */

/** @typedef {{func: number, calls: number, self: number, total: number}} Figure */

/** Adds up figures by function. */
class Ledger {
  constructor() {
    /** @type {Map<number, Figure>} */
    this.figures = new Map();
  }

  /**
   * @param {number} func
   * @param {number} calls
   * @param {number} self
   * @param {number} total
   */
  add(func, calls, self, total) {
    const figure = this.figures.get(func) ?? { func, calls: 0, self: 0, total: 0 };
    figure.calls += calls;
    figure.self += self;
    figure.total += total;
    this.figures.set(func, figure);
  }

  list() {
    return [...this.figures.values()].sort((a, b) => b.total - a.total || a.func - b.func);
  }
}

/**
 * Sums nodes under the function that keyOf gives, unless that is -1. Time in a recursion counts once.
 * @param {Trace} trace
 * @param {Sums} sums
 * @param {(node: number) => number} keyOf
 */
function sumByKey(trace, sums, keyOf) {
  const { depth } = trace.nodes;
  const ledger = new Ledger();
  const outermost = new Int32Array(trace.functions.length).fill(-1);
  /** @type {number[]} */
  const path = [];
  eachNode(trace, sums, (node) => {
    path[depth[node]] = node;
    const key = keyOf(node);
    if (key < 0) return;
    const outer = outermost[key];
    const isNested = outer >= 0 && depth[outer] < depth[node] && path[depth[outer]] === outer;
    if (!isNested) outermost[key] = node;
    ledger.add(key, sums.calls[node], sums.self[node], isNested ? 0 : sums.total[node]);
  });
  return ledger.list();
}

/**
 * Without a range these are the stored figures, which are exact also where the tree was cut down.
 * @param {Trace} trace
 * @param {State} state
 * @param {Sums} sums
 * @returns {Figure[]}
 */
export function functionFigures(trace, state, sums) {
  if (state.range) return sumByKey(trace, sums, (node) => trace.nodes.func[node]);
  const { costs } = trace;
  const [self, total] = state.clock === "wall" ? [costs.wallSelf, costs.wallTotal] : [costs.self, costs.total];
  const selected = new Set(sums.threads);
  const ledger = new Ledger();
  costs.thread.forEach((thread, row) => {
    if (selected.has(thread)) ledger.add(costs.func[row], costs.calls[row], self[row], total[row]);
  });
  return ledger.list();
}

/**
 * @param {Trace} trace
 * @param {State} state
 * @param {Sums} sums
 * @returns {{callers: Figure[], callees: Figure[]}} of the selected function
 */
export function relativeFigures(trace, state, sums) {
  if (state.range) {
    const { func, depth } = trace.nodes;
    const callerOf = (/** @type {number} */ node) => (depth[node] > 1 ? func[trace.parents[node]] : -1);
    return {
      callers: sumByKey(trace, sums, (node) => (func[node] === state.func ? callerOf(node) : -1)),
      callees: sumByKey(trace, sums, (node) => (callerOf(node) === state.func ? func[node] : -1)),
    };
  }
  const { edges } = trace;
  const [self, total] = state.clock === "wall" ? [edges.wallSelf, edges.wallTotal] : [edges.self, edges.total];
  const selected = new Set(sums.threads);
  const callers = new Ledger();
  const callees = new Ledger();
  edges.thread.forEach((thread, row) => {
    if (!selected.has(thread)) return;
    if (edges.callee[row] === state.func) callers.add(edges.caller[row], edges.calls[row], self[row], total[row]);
    if (edges.caller[row] === state.func) callees.add(edges.callee[row], edges.calls[row], self[row], total[row]);
  });
  return { callers: callers.list(), callees: callees.list() };
}

/**
 * Whether a sum of the tree's nodes falls short of an exact one, by more than rounding.
 * @param {number} sum
 * @param {number} exact
 */
export function fallsShort(sum, exact) {
  return sum < exact * (1 - 1e-9);
}

/**
 * The time in and under some functions, counted once.
 * @param {Trace} trace
 * @param {Sums} sums
 * @param {Figure[]} figures of those functions
 * @returns {{time: number, lacksPaths: boolean}}
 */
export function timeUnder(trace, sums, figures) {
  if (figures.length === 1) return { time: figures[0].total, lacksPaths: false };
  const { func } = trace.nodes;
  const wanted = new Set(figures.map((figure) => figure.func));
  const asOne = sumByKey(trace, sums, (node) => (wanted.has(func[node]) ? 0 : -1));
  const apart = sumByKey(trace, sums, (node) => (wanted.has(func[node]) ? func[node] : -1));
  const sumOf = (/** @type {Figure[]} */ list) => list.reduce((sum, { total }) => sum + total, 0);
  const largest = figures.reduce((most, { total }) => Math.max(most, total), 0);
  return { time: Math.max(sumOf(asOne), largest), lacksPaths: fallsShort(sumOf(apart), sumOf(figures)) };
}

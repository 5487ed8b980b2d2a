// Sums of the call tree's nodes, for some threads, a range and a clock.

import { pointAt, runningShare } from "./data.js";

/** @import { Thread, Trace } from "./data.js" */
/** @import { Span, State } from "./state.js" */

/**
 * @typedef {object} Sums
 * @property {number[]} threads the indexes of those that are selected
 * @property {Float64Array} self by node, for all threads
 * @property {Float64Array} total
 * @property {Float64Array} calls
 * @property {number} time of the selected threads
 * @property {boolean} fromSamples calls in the range were merged
 * @property {boolean} interpolated the range ends where a thread ran for only part of the time
 * @property {Set<number>} estimated the threads, selected or not, of which one of those is true
 */

/**
 * @param {Trace} trace
 * @param {State} state
 * @returns {Sums}
 */
export function sumNodes(trace, state) {
  const { nodes } = trace;
  const isWall = state.clock === "wall";
  const sums = {
    threads: state.threads.length > 0 ? state.threads : trace.threads.map((_, index) => index),
    self: isWall ? nodes.wallSelf : nodes.self,
    total: isWall ? nodes.wallTotal : nodes.total,
    calls: nodes.calls,
    time: 0,
    fromSamples: false,
    interpolated: false,
    estimated: new Set(),
  };
  if (state.range) narrow(trace, sums, state.range, isWall);
  for (const index of sums.threads) sums.time += sums.total[trace.threads[index].root];
  return sums;
}

/**
 * @param {Trace} trace
 * @param {Sums} sums
 * @param {Span} range
 * @param {boolean} isWall
 */
function narrow(trace, sums, range, isWall) {
  const whole = sums.total;
  const selected = new Set(sums.threads);
  sums.self = new Float64Array(whole.length);
  sums.calls = new Float64Array(whole.length);
  trace.threads.forEach((thread, index) => {
    const { fromSamples, interpolated } = addRange(trace, thread, sums, range, isWall);
    sums.fromSamples ||= fromSamples && selected.has(index);
    sums.interpolated ||= interpolated && selected.has(index);
    if (fromSamples || interpolated) sums.estimated.add(index);
  });
  sums.total = sums.self.slice();
  for (let node = whole.length - 1; node >= 0; node--) {
    if (trace.parents[node] >= 0) sums.total[trace.parents[node]] += sums.total[node];
  }
  if (!sums.fromSamples) return;
  // A sample stands for many calls, so their number is estimated from their share of the time.
  sums.total.forEach((total, node) => {
    const estimate = total > 0 && whole[node] > 0 ? (trace.nodes.calls[node] * total) / whole[node] : 0;
    sums.calls[node] = Math.min(trace.nodes.calls[node], Math.max(Math.round(estimate), Math.min(sums.calls[node], 1)));
  });
}

/**
 * @param {Trace} trace
 * @param {Thread} thread
 * @param {Sums} sums
 * @param {Span} range
 * @param {boolean} isWall
 */
function addRange(trace, thread, sums, [from, to], isWall) {
  const { wall, cpu, node, floor, flags } = trace.points;
  const { depth } = trace.nodes;
  let fromSamples = false;
  let interpolated = false;
  const first = pointAt(trace, thread, from);
  for (let i = first; i + 1 < thread.endPoint && wall[i] < to; i++) {
    for (let n = node[i]; depth[n] > (i === first ? 0 : floor[i]); n = trace.parents[n]) sums.calls[n]++;
    fromSamples ||= flags[i] !== 0;
    if (depth[node[i]] === 0) continue;
    const length = wall[i + 1] - wall[i];
    const inside = Math.min(wall[i + 1], to) - Math.max(wall[i], from);
    const spent = isWall ? length : cpu[i + 1] - cpu[i];
    sums.self[node[i]] += inside === length ? spent : (spent * inside) / length;
    interpolated ||= !isWall && inside < length && !Number.isInteger(runningShare(trace, i));
  }
  return { fromSamples, interpolated };
}

/**
 * Visits the nodes of the selected threads that have any calls or time, each after its parent.
 * @param {Trace} trace
 * @param {Sums} sums
 * @param {(node: number) => void} visit
 */
export function eachNode(trace, sums, visit) {
  for (const index of sums.threads) {
    const end = trace.threads[index + 1]?.root ?? trace.parents.length;
    for (let node = trace.threads[index].root + 1; node < end; node++) {
      if (sums.total[node] > 0 || sums.calls[node] > 0) visit(node);
    }
  }
}

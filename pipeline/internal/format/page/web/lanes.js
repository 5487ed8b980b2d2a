// Turns a thread's points into frames, no finer than the screen can show.

import { MERGED, pointAt } from "./data.js";

/** @import { Thread, Trace } from "./data.js" */
/** @import { Span } from "./state.js" */

/** The narrowest frame, in pixels. */
export const COLUMN = 2;

/**
 * @typedef {object} LaneRequest
 * @property {Span} visible
 * @property {number} width in pixels
 * @property {Span} depths the first and last that are in view
 * @property {(node: number, left: number, right: number) => void} frame is given each frame
 */

/**
 * Each column shows the stack that is open at its middle, or at its last call if none is.
 * @param {Trace} trace
 * @param {Thread} thread
 * @param {LaneRequest} request
 */
export function traceLane(trace, thread, request) {
  const { wall, node, floor } = trace.points;
  const { depth } = trace.nodes;
  const [from, to] = request.visible;
  const columns = Math.ceil(request.width / COLUMN);
  const perColumn = ((to - from) * COLUMN) / request.width;
  const stack = new OpenFrames(trace, request);
  let point = pointAt(trace, thread, from);
  let lowest = 0;
  for (let column = 0; column < columns; column++) {
    const start = from + column * perColumn;
    let shown = wall[point] <= start ? node[point] : thread.root;
    let changedAt = start;
    let lowestSince = Infinity;
    let next = wall[point] <= start ? point + 1 : point;
    for (; next < thread.endPoint && wall[next] <= start + perColumn; next++) {
      point = next;
      lowestSince = Math.min(lowestSince, floor[point]);
      if (wall[point] <= start + perColumn / 2 || depth[shown] === 0) {
        if (depth[node[point]] > 0 || changedAt === start) shown = node[point];
        changedAt = wall[point];
        lowest = Math.min(lowest, lowestSince);
        lowestSince = Infinity;
      }
    }
    stack.show(shown, lowest, column * COLUMN);
    lowest = lowestSince;
  }
  stack.show(thread.root, 0, request.width);
}

/** The frames whose left edges have been passed. */
class OpenFrames {
  /**
   * @param {Trace} trace
   * @param {LaneRequest} request
   */
  constructor(trace, request) {
    this.trace = trace;
    this.request = request;
    /** @type {number[]} by depth */
    this.nodes = [];
    /** @type {number[]} */
    this.lefts = [];
    this.innermost = -1;
  }

  /**
   * @param {number} innermost the node that is open from here on
   * @param {number} continuing how many of the frames are the same calls as before
   * @param {number} x
   */
  show(innermost, continuing, x) {
    if (innermost === this.innermost && continuing === Infinity) return;
    this.innermost = innermost;
    const { depth } = this.trace.nodes;
    const [first, last] = this.request.depths;
    let node = innermost;
    while (depth[node] > last) node = this.trace.parents[node];
    for (let row = last; row >= first; row--) {
      const wanted = depth[node] === row ? node : -1;
      const open = this.nodes[row] ?? -1;
      // Calls of one function that are too narrow to tell apart are drawn as one.
      const isNewCall = row > continuing && x - this.lefts[row] > 2 * COLUMN;
      if (wanted !== open || isNewCall) {
        if (open >= 0) this.request.frame(open, this.lefts[row], x);
        this.nodes[row] = wanted;
        this.lefts[row] = x;
      }
      if (wanted >= 0) node = this.trace.parents[node];
    }
  }
}

/**
 * @typedef {object} Call
 * @property {number} node
 * @property {Span} span
 * @property {number} cpu
 * @property {number} first its first point
 * @property {number} last the point at which it has ended
 * @property {boolean} isEstimate it begins or ends among merged calls
 */

/**
 * The call that a thread has open at a time and a depth.
 * @param {Trace} trace
 * @param {Thread} thread
 * @param {number} time
 * @param {number} row
 */
export function callAt(trace, thread, time, row) {
  const point = pointAt(trace, thread, time);
  return trace.points.wall[point] > time ? null : callOf(trace, thread, point, row);
}

/**
 * The call that a thread has open at a point and a depth.
 * @param {Trace} trace
 * @param {Thread} thread
 * @param {number} point
 * @param {number} row
 * @returns {Call | null}
 */
export function callOf(trace, thread, point, row) {
  const { wall, cpu, floor, flags } = trace.points;
  let node = trace.points.node[point];
  if (row < 1 || trace.nodes.depth[node] < row) return null;
  while (trace.nodes.depth[node] > row) node = trace.parents[node];
  let first = point;
  while (first > thread.firstPoint && floor[first] >= row) first--;
  let last = Math.min(point + 1, thread.endPoint - 1);
  while (last < thread.endPoint - 1 && floor[last] >= row) last++;
  const isEstimate = [first - 1, first, last - 1, last].some((edge) => flags[edge] & MERGED);
  return { node, span: [wall[first], wall[last]], cpu: cpu[last] - cpu[first], first, last, isEstimate };
}

/**
 * The nearest call at a depth, from a point on.
 * @param {Trace} trace
 * @param {Thread} thread
 * @param {number} start
 * @param {number} row
 * @param {number} step 1 or -1
 */
export function callFrom(trace, thread, start, row, step) {
  for (let point = start; point >= thread.firstPoint && point < thread.endPoint; point += step) {
    const call = callOf(trace, thread, point, row);
    if (call) return call;
  }
  return null;
}

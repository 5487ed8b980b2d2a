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
 * @property {Uint8Array} nodeTraits bits that a node passes on to the columns in which it runs
 * @property {(node: number, left: number, right: number) => void} frame is given each frame
 */

/** Traits of a column, beside those of points. */
export const IN_KERNEL = 4;
export const MARKED = 8;
export const RUNNING = 16;

/**
 * Each column shows the stack that is open at its middle, or at its last call if none is.
 * @param {Trace} trace
 * @param {Thread} thread
 * @param {LaneRequest} request
 * @returns {Uint8Array} the traits of each column
 */
export function traceLane(trace, thread, request) {
  const { wall, node, floor, flags } = trace.points;
  const { depth } = trace.nodes;
  const [from, to] = request.visible;
  const columns = Math.ceil(request.width / COLUMN);
  const perColumn = ((to - from) * COLUMN) / request.width;
  const traits = new Uint8Array(columns);
  const stack = new OpenFrames(trace, request);
  let point = pointAt(trace, thread, from);
  let lowest = 0;
  let ran = cpuAt(trace, thread, point, from);
  for (let column = 0; column < columns; column++) {
    const start = from + column * perColumn;
    let shown = wall[point] <= start ? node[point] : thread.root;
    let changedAt = start;
    let lowestSince = Infinity;
    traits[column] = wall[point] <= start ? flags[point] | request.nodeTraits[shown] : 0;
    let next = wall[point] <= start ? point + 1 : point;
    for (; next < thread.endPoint && wall[next] <= start + perColumn; next++) {
      point = next;
      traits[column] |= flags[point] | request.nodeTraits[node[point]];
      lowestSince = Math.min(lowestSince, floor[point]);
      if (wall[point] <= start + perColumn / 2 || depth[shown] === 0) {
        if (depth[node[point]] > 0 || changedAt === start) shown = node[point];
        changedAt = wall[point];
        lowest = Math.min(lowest, lowestSince);
        lowestSince = Infinity;
      }
    }
    const ranBefore = ran;
    ran = cpuAt(trace, thread, point, start + perColumn);
    if (ran - ranBefore > perColumn / 10) traits[column] |= RUNNING;
    stack.show(shown, lowest, column * COLUMN);
    lowest = lowestSince;
  }
  stack.show(thread.root, 0, request.width);
  return traits;
}

/**
 * How long a thread has run by a time. Between two points it is taken to run evenly.
 * @param {Trace} trace
 * @param {Thread} thread
 * @param {number} point the last at or before that time
 * @param {number} time
 */
function cpuAt(trace, thread, point, time) {
  const { wall, cpu } = trace.points;
  if (point + 1 === thread.endPoint || time <= wall[point]) return cpu[point];
  return cpu[point] + ((cpu[point + 1] - cpu[point]) * (time - wall[point])) / (wall[point + 1] - wall[point] || 1);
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
 * The call that a thread has open at a time and a depth.
 * @param {Trace} trace
 * @param {Thread} thread
 * @param {number} time
 * @param {number} row
 * @returns {{node: number, span: Span, cpu: number, merged: boolean} | null}
 */
export function callAt(trace, thread, time, row) {
  const { wall, cpu, floor, flags } = trace.points;
  const point = pointAt(trace, thread, time);
  let node = trace.points.node[point];
  if (wall[point] > time || row < 1 || trace.nodes.depth[node] < row) return null;
  while (trace.nodes.depth[node] > row) node = trace.parents[node];
  let first = point;
  while (first > thread.firstPoint && floor[first] >= row) first--;
  let last = Math.min(point + 1, thread.endPoint - 1);
  while (last < thread.endPoint - 1 && floor[last] >= row) last++;
  const merged = first === point && last === point + 1 && (flags[point] & MERGED) !== 0;
  return { node, span: [wall[first], wall[last]], cpu: cpu[last] - cpu[first], merged };
}

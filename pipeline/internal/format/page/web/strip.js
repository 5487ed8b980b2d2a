// What threads did in each column of the timeline, in shares of its time.

import { isCertain, pointAt, runningShare } from "./data.js";
import { COLUMN } from "./lanes.js";

/** @import { Thread, Trace } from "./data.js" */
/** @import { Span } from "./state.js" */
/** @import { Surface } from "./surface.js" */

/** Traits of a node. */
export const IN_KERNEL = 1;
export const IN_INTERRUPT = 2;
export const MARKED = 4;

/**
 * Visits the points from which a thread is in a call for some of a span.
 * @param {Trace} trace
 * @param {Thread} thread
 * @param {Span} span
 * @param {(point: number) => void} visit
 */
export function eachPoint(trace, thread, [from, to], visit) {
  const { wall, node, flags } = trace.points;
  for (let point = pointAt(trace, thread, from); point + 1 < thread.endPoint && wall[point] < to; point++) {
    if (trace.nodes.depth[node[point]] > 0 || flags[point]) visit(point);
  }
}

export class Strip {
  /**
   * @param {Trace} trace
   * @param {Span} span
   * @param {number} width in pixels
   * @param {Uint8Array} traits by node
   */
  constructor(trace, span, width, traits) {
    this.trace = trace;
    this.span = span;
    this.traits = traits;
    this.columns = Math.ceil(width / COLUMN);
    this.perColumn = ((span[1] - span[0]) * COLUMN) / width;
    this.running = new Float32Array(this.columns);
    this.kernel = new Float32Array(this.columns);
    this.interrupt = new Float32Array(this.columns);
    this.isMarked = new Uint8Array(this.columns);
    this.isEstimate = new Uint8Array(this.columns);
  }

  /** @param {number[]} threads */
  addThreads(threads) {
    for (const index of threads)
      eachPoint(this.trace, this.trace.threads[index], this.span, (point) => this.add(point));
    return this;
  }

  /**
   * Adds the time from a point to the next.
   * @param {number} point
   */
  add(point) {
    const { wall, node, flags } = this.trace.points;
    const left = (wall[point] - this.span[0]) / this.perColumn;
    const right = (wall[point + 1] - this.span[0]) / this.perColumn;
    const traits = this.traits[node[point]];
    const share = runningShare(this.trace, point);
    // Within one column it does not show when a thread ran.
    const isEstimate = flags[point] !== 0 || (right - left > 1 && !isCertain(this.trace, point));
    const shares = this.sharesFor(traits);
    const last = Math.min(Math.max(Math.ceil(right) - 1, Math.floor(left)), this.columns - 1);
    for (let column = Math.max(Math.floor(left), 0); column <= last; column++) {
      shares[column] += share * (Math.min(right, column + 1) - Math.max(left, column));
      if (traits & MARKED) this.isMarked[column] = 1;
      if (isEstimate) this.isEstimate[column] = 1;
    }
  }

  /** @param {number} traits */
  sharesFor(traits) {
    if (traits & IN_INTERRUPT) return this.interrupt;
    return traits & IN_KERNEL ? this.kernel : this.running;
  }

  /** @param {number} column */
  busy(column) {
    return this.running[column] + this.kernel[column] + this.interrupt[column];
  }

  /**
   * Each column is a stack of bars, whose heights are the shares.
   * @param {Surface} surface
   * @param {number} y
   * @param {number} full the height of a column that is busy throughout
   */
  draw(surface, y, full) {
    for (let column = 0; column < this.columns; column++) {
      const x = column * COLUMN;
      const scale = full / Math.max(this.busy(column), 1);
      let height = this.busy(column) * scale;
      for (const colour of /** @type {const} */ (["interrupt", "kernel", "running"])) {
        if (this[colour][column] > 0) surface.fill(colour, x, y + full - height, COLUMN, height);
        height -= this[colour][column] * scale;
      }
      if (this.isMarked[column]) surface.fill("mark", x, y, COLUMN, 2);
      if (this.isEstimate[column] && column % 2 === 0) surface.fill("ink", x, y + full - 1, COLUMN, 1);
    }
  }
}

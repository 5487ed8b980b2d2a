// Which thread or interrupt had each core.

import { isCertain, pointAt, runningShare } from "./data.js";
import { COLUMN } from "./lanes.js";
import { Strip, eachPoint } from "./strip.js";

/** @import { Trace } from "./data.js" */
/** @import { Span } from "./state.js" */

/** In the place of a thread: the core had nothing to do. */
export const IDLE = -1;
/** In the place of a thread: the trace's one clock counted for another core. */
export const ELSEWHERE = -2;

/**
 * @typedef {object} Occupant
 * @property {number} thread
 * @property {number} handler the function with which its innermost interrupt began, or -1
 * @property {boolean} isIdle
 */

/** Linux's idle thread also boots the kernel, outside these. */
const IDLE_LOOPS = ["do_idle", "cpu_idle"];

export class Cores {
  /** @param {Trace} trace */
  constructor(trace) {
    this.trace = trace;
    /** By node, the function with which its innermost interrupt began, or -1. */
    this.handlers = new Int32Array(trace.parents.length).fill(-1);
    /** By node, whether it runs because there is nothing to do. */
    this.isIdle = new Uint8Array(trace.parents.length);
    const hasIdleLoop = trace.functions.some(({ own, category }) => category === "kernel" && IDLE_LOOPS.includes(own));
    for (const { root, idle } of trace.threads) this.isIdle[root] = Number(idle && !hasIdleLoop);
    trace.parents.forEach((parent, node) => {
      if (parent < 0) return;
      const func = trace.nodes.func[node];
      const { own, category } = trace.functions[func];
      const isIdleLoop = category === "kernel" && IDLE_LOOPS.includes(own);
      this.isIdle[node] = Number(category !== "interrupt" && (this.isIdle[parent] === 1 || isIdleLoop));
      this.handlers[node] = category === "interrupt" ? func : this.handlers[parent];
    });
  }

  /** @param {number} core */
  nameOf(core) {
    return this.trace.cores === 1 ? "Processor" : `Core ${core - 1}`;
  }

  /**
   * Works out a core's lane. Each column has the occupant at its middle; among merged calls, the one that ran most.
   * @param {number} core
   * @param {Span} span
   * @param {number} width in pixels
   * @param {Uint8Array} traits by node
   */
  survey(core, span, width, traits) {
    const { trace } = this;
    const { wall, node } = trace.points;
    const strip = new Strip(trace, span, width, traits);
    const columns = Array.from({ length: strip.columns }, () => ({
      thread: IDLE,
      handler: -1,
      isIdle: true,
      share: 0,
      sum: 0,
    }));
    const columnFrom = (/** @type {number} */ time) => Math.ceil((time - span[0]) / strip.perColumn - 0.5);
    trace.threads.forEach((thread, index) =>
      eachPoint(trace, thread, span, (point) => {
        const share = runningShare(trace, point);
        if (share === 0) return;
        const isIdle = this.isIdle[node[point]] === 1;
        const isHere = trace.points.core[point] === core;
        if (isHere && !isIdle) strip.add(point);
        const end = Math.min(columnFrom(wall[point + 1]), columns.length);
        for (let x = Math.max(columnFrom(wall[point]), 0); x < end; x++) {
          const column = columns[x];
          column.sum += share;
          if (isHere && share > column.share)
            Object.assign(column, { thread: index, handler: this.handlers[node[point]], isIdle, share });
          if (isHere && !isCertain(trace, point)) strip.isEstimate[x] = 1;
        }
      }),
    );
    for (const column of columns) {
      if (column.share < 1 - column.sum) Object.assign(column, { thread: IDLE, handler: -1, isIdle: true });
      else if (column.share === 0) column.thread = ELSEWHERE;
    }
    return { strip, occupants: /** @type {Occupant[]} */ (columns) };
  }

  /**
   * The occupant at a time, and for how long it has the core.
   * @param {number} core
   * @param {number} time
   * @param {Uint8Array} traits by node
   * @returns {Occupant & {span: Span, isEstimate: boolean}}
   */
  turnAt(core, time, traits) {
    const { trace } = this;
    const { wall, node } = trace.points;
    const { strip, occupants } = this.survey(core, [time - 1e-3, time + 1e-3], COLUMN, traits);
    const { thread, handler, isIdle } = occupants[0];
    if (thread < 0)
      return { thread, handler, isIdle, span: this.gapAt(core, time), isEstimate: strip.isEstimate[0] === 1 };
    const { firstPoint, endPoint } = trace.threads[thread];
    const goesOn = (/** @type {number} */ point) =>
      wall[point] === wall[point + 1] ||
      (runningShare(trace, point) === 1 && trace.points.core[point] === core && this.handlers[node[point]] === handler);
    let first = pointAt(trace, trace.threads[thread], time);
    let last = first;
    while (first > firstPoint && goesOn(first - 1)) first--;
    while (last + 2 < endPoint && goesOn(last + 1)) last++;
    const edges = [Math.max(first - 1, firstPoint), first, last, Math.min(last + 1, endPoint - 2)];
    return {
      thread,
      handler,
      isIdle,
      span: [wall[first], wall[last + 1]],
      isEstimate: !edges.every((point) => isCertain(trace, point)),
    };
  }

  /**
   * The stretch around a time in which no thread has most of a core.
   * @param {number} core
   * @param {number} time
   * @returns {Span}
   */
  gapAt(core, time) {
    const { trace } = this;
    const { wall } = trace.points;
    let [from, to] = [trace.start, trace.end];
    const occupies = (/** @type {number} */ point) =>
      trace.points.core[point] === core && runningShare(trace, point) >= 0.5;
    for (const thread of trace.threads) {
      const at = pointAt(trace, thread, time);
      for (let point = at - 1; point >= thread.firstPoint && wall[point + 1] > from; point--) {
        if (occupies(point)) from = wall[point + 1];
      }
      for (let point = at; point + 1 < thread.endPoint && wall[point] < to; point++) {
        if (wall[point] > time && occupies(point)) to = wall[point];
      }
    }
    return [from, to];
  }
}

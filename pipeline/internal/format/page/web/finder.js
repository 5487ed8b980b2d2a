// Finds the calls of some functions in the timeline.

import { formatCount } from "./format.js";
import { callOf } from "./lanes.js";
import { cached } from "./model.js";

/** @import { Navigation } from "./navigation.js" */

/** @typedef {{thread: number, point: number, row: number}} Hit */

export class Finder {
  /** @param {Navigation} navigation */
  constructor(navigation) {
    const { model } = navigation;
    this.navigation = navigation;
    this.model = model;
    this.hits = cached(
      () => `${model.state.threads}/${model.state.query}`,
      () => this.findCalls((func) => model.found()?.[func] ?? false),
    );
    /** The point of the last call that the search went to. */
    this.lastHit = -1;
  }

  status() {
    return this.navigation.status();
  }

  /**
   * The calls of some functions, in order of time.
   * @param {(func: number) => boolean} isWanted
   */
  findCalls(isWanted) {
    const { trace } = this.model;
    const { wall, node, floor } = trace.points;
    const { depth, func } = trace.nodes;
    const innermost = new Int32Array(trace.parents.length).fill(-1);
    trace.parents.forEach((parent, n) => {
      if (parent >= 0) innermost[n] = isWanted(func[n]) ? n : innermost[parent];
    });
    /** @type {Hit[]} */
    const hits = [];
    for (const thread of this.model.sums().threads) {
      const { firstPoint, endPoint } = trace.threads[thread];
      for (let point = firstPoint; point < endPoint; point++) {
        const wanted = innermost[node[point]];
        if (wanted >= 0 && depth[wanted] > floor[point]) hits.push({ thread, point, row: depth[wanted] });
      }
    }
    return hits.sort((a, b) => wall[a.point] - wall[b.point]);
  }

  /** @param {Hit} hit */
  callOf({ thread, point, row }) {
    const { trace } = this.model;
    return /** @type {NonNullable<ReturnType<typeof callOf>>} */ (callOf(trace, trace.threads[thread], point, row));
  }

  /**
   * Goes to the next or the previous call that the search finds.
   * @param {number} step
   * @returns {string} which it is
   */
  findNext(step) {
    const { trace } = this.model;
    const hits = this.hits();
    if (hits.length === 0) return "";
    const last = hits.findIndex(({ point }) => point === this.lastHit);
    const index = last < 0 ? 0 : (last + step + hits.length) % hits.length;
    const { thread, point, row } = hits[index];
    const call = this.callOf(hits[index]);
    this.lastHit = point;
    this.navigation.frame(call.span, 4);
    this.navigation.cursor.goToCall(thread, row, call, (call.span[0] + call.span[1]) / 2);
    const isWhole = trace.mergedBelow === 0 && trace.droppedPaths === 0;
    return `${index + 1} of ${formatCount(hits.length, isWhole ? "call" : "drawn call")}`;
  }

  /** Brings a call of the selected function into view: one that is in the visible time, if there is one. */
  showSelected() {
    const { timeline, cursor } = this.navigation;
    const { trace, state } = this.model;
    const [from, to] = timeline.visible();
    const { wall } = trace.points;
    const hits = this.findCalls((func) => func === state.func);
    const earlier = hits.findLast(({ point }) => wall[point] < from);
    const next = hits.find(({ point }) => wall[point] >= from);
    const reachesView = earlier && this.callOf(earlier).span[1] > from;
    const hit = next && (wall[next.point] < to || !reachesView) ? next : earlier;
    if (!hit) return;
    const call = this.callOf(hit);
    cursor.goToCall(hit.thread, hit.row, call, Math.min(Math.max(call.span[0], from), call.span[1]));
  }
}

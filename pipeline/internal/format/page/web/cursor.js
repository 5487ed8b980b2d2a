// The timeline's cursor, which a click sets and the arrows move.

import { pointAt } from "./data.js";
import { callAt, callFrom } from "./lanes.js";
import { HEADING, rowTop, toggling } from "./layout.js";
import { readCall, readSpot } from "./readout.js";

/** @import { Call } from "./lanes.js" */
/** @import { Lane } from "./layout.js" */
/** @import { Timeline } from "./timeline.js" */

/**
 * @typedef {object} Spot
 * @property {Lane} lane
 * @property {number} row 0 is the heading
 * @property {number} time
 * @property {Call | null} call
 */

export class Cursor {
  /** @param {Timeline} timeline */
  constructor(timeline) {
    this.timeline = timeline;
    this.model = timeline.model;
    /** @type {Spot | null} */
    this.last = null;
    timeline.drawOver = (top) => this.draw(top);
  }

  /** Where it is, unless that is no longer shown or selected. */
  spot() {
    const { last, timeline, model } = this;
    const lane = timeline.lanes().find(({ kind, index }) => kind === last?.lane.kind && index === last.lane.index);
    if (!last || !lane || last.row > lane.rows) return null;
    const [from, to] = timeline.visible();
    const [start, end] = last.call?.span ?? [last.time, last.time];
    const isSelected = !last.call || model.trace.nodes.func[last.call.node] === model.state.func;
    return isSelected && start <= to && end >= from ? { ...last, lane } : null;
  }

  reading() {
    const spot = this.spot();
    if (!spot) return null;
    return spot.call ? readCall(this.model.trace, spot.call) : readSpot(this.timeline, spot.lane, spot.row, spot.time);
  }

  /** @param {number} top */
  draw(top) {
    const spot = this.spot();
    if (!spot) return;
    const { surface } = this.timeline;
    const span = this.reading()?.span;
    if (spot.row === 0 || !span) {
      surface.fill("accent", 0, this.timeline.headingTop(spot.lane, top), 3, HEADING);
      return;
    }
    const [left, right] = this.timeline.edgesOf(span);
    // The outline goes around the frame's mark, which it would hide.
    const margin = right - left < 5 ? 4 : 2;
    surface.outline("ink", left - margin, rowTop(spot.lane, spot.row) - top, right - left + 2 * margin);
  }

  /**
   * Puts it somewhere, selects the function there, and brings that into view.
   * @param {Lane} lane
   * @param {number} row
   * @param {number} time
   */
  moveTo(lane, row, time, call = this.callAt(lane, row, time)) {
    const { timeline, model } = this;
    const [from, to] = timeline.visible();
    this.last = { lane, row, time, call };
    if (time < from || time > to) timeline.show(time - (to - from) / 2, to - from);
    model.go(call ? { func: model.trace.nodes.func[call.node] } : {});
  }

  /**
   * @param {Lane} lane
   * @param {number} row
   * @param {number} time
   */
  callAt(lane, row, time) {
    const { trace } = this.model;
    return lane.kind === "thread" ? callAt(trace, trace.threads[lane.index], time, row) : null;
  }

  clear() {
    this.last = null;
    this.model.go({ func: -1 });
  }

  /** Goes to a callee, or else to the next lane. With no cursor yet, it goes to the first call in view. */
  down() {
    const lanes = this.timeline.lanes();
    const [from, to] = this.timeline.visible();
    const spot = this.spot();
    const top = this.timeline.surface.box.scrollTop;
    if (!spot) {
      const below = lanes.filter(({ kind, bottom }) => kind !== "core" && bottom > top + 2 * HEADING);
      const lane = below[0] ?? lanes[0];
      if (!this.descend({ lane, row: 0, time: (from + to) / 2, call: null })) this.goToRow(lane, 0, (from + to) / 2);
    } else if (!this.descend(spot)) {
      const next = lanes[lanes.indexOf(spot.lane) + 1];
      if (next) this.goToRow(next, next.kind === "core" ? 1 : 0, spot.time);
    }
  }

  /**
   * Goes to the callee at the spot's time, or to the nearest, and returns whether there is one.
   * @param {Spot} spot
   */
  descend({ lane, row, time, call }) {
    if (lane.kind !== "thread" || !lane.isOpen) return false;
    const { trace } = this.model;
    const thread = trace.threads[lane.index];
    const [from, to] = call?.span ?? this.timeline.visible();
    const point = pointAt(trace, thread, time);
    const callee = [1, -1]
      .map((step) => callFrom(trace, thread, point, row + 1, step))
      .find(
        (found) =>
          found &&
          (call ? found.first >= call.first && found.last <= call.last : found.span[0] < to && found.span[1] > from),
      );
    if (callee) this.goToCall(lane.index, row + 1, callee, Math.min(Math.max(time, callee.span[0]), callee.span[1]));
    return Boolean(callee);
  }

  /** Goes to the caller, or else to the lane above. */
  up() {
    const spot = this.spot();
    if (!spot) return;
    const { trace } = this.model;
    const lanes = this.timeline.lanes();
    const previous = lanes[lanes.indexOf(spot.lane) - 1];
    if (spot.call && spot.row > 1) {
      const caller = callFrom(trace, trace.threads[spot.lane.index], spot.call.first, spot.row - 1, 1);
      if (caller) this.goToCall(spot.lane.index, spot.row - 1, caller, spot.time);
    } else if (spot.call) {
      this.goToRow(spot.lane, 0, spot.time);
    } else if (previous) {
      this.goToRow(previous, previous.kind === "core" ? 1 : 0, spot.time);
    }
  }

  /**
   * Goes to the next or the previous call or turn in its row, and returns whether it is in such a row.
   * @param {number} step
   */
  sideways(step) {
    const spot = this.spot();
    const span = this.reading()?.span;
    if (!spot || !span) return false;
    const { trace } = this.model;
    const { lane, row, call } = spot;
    if (call) {
      const next = callFrom(trace, trace.threads[lane.index], step > 0 ? call.last : call.first - 1, row, step);
      if (next) this.goToCall(lane.index, row, next, next.span[step > 0 ? 0 : 1]);
    } else {
      const time = span[step > 0 ? 1 : 0] + (step * trace.tickLength) / 2;
      if (time > trace.start && time < trace.end) this.moveTo(lane, row, time);
    }
    return true;
  }

  /** Opens or closes the lane if it is on a heading, and returns whether it is. */
  toggle() {
    const spot = this.spot();
    if (spot?.row === 0) this.model.go(toggling(this.model.state, spot.lane));
    return spot?.row === 0;
  }

  /**
   * @param {Lane} lane
   * @param {number} row
   * @param {number} time
   */
  goToRow(lane, row, time) {
    this.timeline.surface.reveal(lane.top);
    this.moveTo(lane, row, time);
  }

  /**
   * @param {number} thread
   * @param {number} row
   * @param {Call} call
   * @param {number} time
   */
  goToCall(thread, row, call, time) {
    this.moveTo(this.timeline.revealRow(thread, row), row, time, call);
  }
}

// Says in words what is at a spot of the timeline.

import { ELSEWHERE, IDLE } from "./cores.js";
import { isCertain, pointAt, runningShare } from "./data.js";
import { formatCount, formatShare, formatStart, formatTimeInWords, nameOf } from "./format.js";
import { COLUMN, callAt } from "./lanes.js";
import { Strip } from "./strip.js";

/** @import { Thread, Trace } from "./data.js" */
/** @import { Call } from "./lanes.js" */
/** @import { Lane } from "./layout.js" */
/** @import { Span } from "./state.js" */
/** @import { Timeline } from "./timeline.js" */

/**
 * @typedef {object} Reading
 * @property {string} text
 * @property {Span | null} span of the call or the turn
 * @property {number} func -1 for none
 */

/** @type {Reading} */
const NOTHING = { text: "", span: null, func: -1 };

/**
 * @param {Timeline} timeline
 * @param {Lane} lane
 * @param {number} row
 * @param {number} time
 * @returns {Reading}
 */
export function readSpot(timeline, lane, row, time) {
  const { trace } = timeline.model;
  if (row > lane.rows) return NOTHING;
  if (lane.kind === "core") return readTurn(timeline, lane.index, time);
  if (row === 0) return { ...NOTHING, text: `${timeline.titleOf(lane)}: ${readStrip(timeline, lane, time)}` };
  return readCall(trace, callAt(trace, trace.threads[lane.index], time, row));
}

/** @param {Timeline} timeline */
export function readView(timeline) {
  const { trace } = timeline.model;
  const [from, to] = timeline.visible();
  const threads = formatCount(timeline.model.sums().threads.length, "thread");
  return `In view: ${threads}, for ${spellSpan(trace, [from, to], false)}`;
}

/**
 * @param {Trace} trace
 * @param {Span} span
 * @param {boolean} isEstimate
 */
function spellSpan(trace, [start, end], isEstimate) {
  const about = isEstimate ? "~" : "";
  return `${about}${formatTimeInWords(end - start, trace.unit)} at ${about}${formatStart(start, end - start, trace.unit)}`;
}

/**
 * @param {Trace} trace
 * @param {Call | null} call
 * @returns {Reading}
 */
export function readCall(trace, call) {
  if (!call) return NOTHING;
  const { span, cpu, isEstimate } = call;
  const func = trace.nodes.func[call.node];
  const notes = [];
  if (trace.clocks.length > 1 && cpu < (span[1] - span[0]) * (1 - 1e-9)) {
    notes.push(`ran ${isEstimate ? "~" : ""}${formatTimeInWords(cpu, trace.unit)}`);
  }
  if (isEstimate) notes.push("an estimate, as calls are merged");
  const noted = notes.length > 0 ? ` (${notes.join("; ")})` : "";
  return { text: `${spellSpan(trace, span, isEstimate)}${noted}: ${nameOf(trace.functions[func])}`, span, func };
}

/**
 * @param {Timeline} timeline
 * @param {number} core
 * @param {number} time
 * @returns {Reading}
 */
function readTurn(timeline, core, time) {
  const { trace } = timeline.model;
  const { thread, handler, span, isEstimate } = timeline.cores.turnAt(core, time, timeline.traits());
  let who = "idle";
  if (thread === ELSEWHERE) who = "runs nothing, while the clock counts for other cores";
  else if (thread !== IDLE) who = trace.threads[thread].name;
  if (handler >= 0) who = `${nameOf(trace.functions[handler])}, interrupting ${who}`;
  const isMerged = isEstimate || (thread < 0 && trace.mergedBelow > 0);
  return { text: `${spellSpan(trace, span, isMerged)}, ${timeline.cores.nameOf(core)}: ${who}`, span, func: handler };
}

/**
 * @param {Timeline} timeline
 * @param {Lane} lane
 * @param {number} time
 */
function readStrip(timeline, lane, time) {
  const { trace } = timeline.model;
  const length = timeline.timeAt(COLUMN) - timeline.timeAt(0);
  const strip = new Strip(trace, [time - length / 2, time + length / 2], COLUMN, timeline.traits()).addThreads(
    lane.threads,
  );
  const about = strip.isEstimate[0] ? "~" : "";
  if (strip.busy(0) === 0 && !about && lane.kind === "thread") return readPause(trace, trace.threads[lane.index], time);
  const parts = [
    `${trace.clocks.includes("thread") ? "running" : "in calls"} for ${about}${formatShare(strip.busy(0), 1)} of the time here`,
  ];
  if (strip.kernel[0] > 0) parts.push(`in the kernel for ${about}${formatShare(strip.kernel[0], 1)}`);
  if (strip.interrupt[0] > 0) parts.push(`in interrupts for ${about}${formatShare(strip.interrupt[0], 1)}`);
  return parts.join(", ");
}

/**
 * @param {Trace} trace
 * @param {Thread} thread which does not run at the time
 * @param {number} time
 */
function readPause(trace, thread, time) {
  const { wall, node } = trace.points;
  let first = pointAt(trace, thread, time);
  if (wall[first] > time || trace.nodes.depth[node[first]] === 0) return "in no call";
  const pauses = (/** @type {number} */ point) =>
    runningShare(trace, point) === 0 && trace.nodes.depth[node[point]] > 0;
  let last = first;
  while (first > thread.firstPoint && pauses(first - 1)) first--;
  while (last + 2 < thread.endPoint && pauses(last + 1)) last++;
  const edges = [Math.max(first - 1, thread.firstPoint), Math.min(last + 1, thread.endPoint - 2)];
  return `switched out for ${spellSpan(trace, [wall[first], wall[last + 1]], !edges.every((point) => isCertain(trace, point)))}`;
}

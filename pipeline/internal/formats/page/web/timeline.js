// The timeline: a ruler, and a lane of calls for each thread.

import { INTERRUPTED, MERGED, nameOf, pointAt } from "./data.js";
import { byId, showStatus } from "./dom.js";
import { formatMoment, formatTimeInWords } from "./format.js";
import { COLUMN, IN_KERNEL, MARKED, RUNNING, callAt, traceLane } from "./lanes.js";
import { cached } from "./model.js";
import { ROW, Surface } from "./surface.js";

/** @import { Model } from "./model.js" */
/** @import { Span } from "./state.js" */

/** @typedef {{thread: number, top: number, rows: number}} Lane */

export const RULER = 24;
/** Above a lane's frames are its name, and a strip that shows when it runs, and in what. */
const HEADING = ROW + 8;
/** The most rows of a lane, unless its thread was chosen. */
const FOLDED_ROWS = 10;

/** @param {number} traits of a column */
function stripColour(traits) {
  if (!(traits & RUNNING)) return "";
  if (traits & INTERRUPTED) return "interrupt";
  return traits & IN_KERNEL ? "kernel" : "running";
}

export class Timeline {
  /** @param {Model} model */
  constructor(model) {
    const { trace } = model;
    this.model = model;
    this.surface = new Surface(byId("timeline"), model, () => this.draw());
    /** @type {Span | null} the range that is being dragged out */
    this.draft = null;
    /** The thread whose lane was opened to show a deep call; -1 for none. */
    this.unfolded = -1;
    this.lanes = cached(
      () => `${model.state.threads}/${this.unfolded}`,
      () => this.layOut(),
    );
    this.nodeTraits = cached(
      () => `${model.state.func}/${model.state.query}`,
      () => this.findNodeTraits(),
    );
    this.rewindForNewThreads = cached(
      () => String(model.state.threads),
      () => this.surface.box.scrollTo(0, 0),
    );
    byId("no-order").hidden = trace.ordered;
    byId("timeline").hidden = !trace.ordered;
    byId("timeline-foot").hidden = !trace.ordered;
    if (trace.mergedBelow > 0) {
      byId("timeline-merged").textContent =
        "Under a dotted line, many calls within " +
        `${formatTimeInWords(trace.mergedBelow, trace.unit)} are merged, and one sampled stack stands for them.`;
    }
  }

  /** @returns {Lane[]} */
  layOut() {
    const { trace, state } = this.model;
    const threads = state.threads.length > 0 ? state.threads : trace.threads.map((_, index) => index);
    const folds = state.threads.length === 0 && threads.length > 1;
    let bottom = RULER;
    return threads.map((thread) => {
      const { deepest } = trace.threads[thread];
      const lane = {
        thread,
        top: bottom,
        rows: folds && thread !== this.unfolded ? Math.min(deepest, FOLDED_ROWS) : deepest,
      };
      bottom += HEADING + lane.rows * ROW + 6;
      return lane;
    });
  }

  findNodeTraits() {
    const { trace } = this.model;
    const ofFunction = trace.functions.map(
      (func, id) => (func.category === "kernel" ? IN_KERNEL : 0) | (this.model.isMarked(id) ? MARKED : 0),
    );
    const traits = new Uint8Array(trace.parents.length);
    trace.parents.forEach((parent, node) => {
      if (parent >= 0) traits[node] = (traits[parent] & MARKED) | ofFunction[trace.nodes.func[node]];
    });
    return traits;
  }

  /** @returns {Span} */
  visible() {
    const { trace, state } = this.model;
    return state.visible ?? [trace.start, Math.max(trace.end, trace.start + 1)];
  }

  /** @param {number} x */
  timeAt(x) {
    const [from, to] = this.visible();
    return from + ((to - from) * x) / this.surface.width;
  }

  /** @param {number} time */
  xOf(time) {
    const [from, to] = this.visible();
    return ((time - from) * this.surface.width) / (to - from);
  }

  /**
   * Shows a stretch of time, moved and cut to fit the trace.
   * @param {number} from
   * @param {number} length
   */
  show(from, length) {
    const { start, end } = this.model.trace;
    const fitted = Math.min(Math.max(length, 8), end - start);
    const left = Math.min(Math.max(from, start), end - fitted);
    this.model.adjust({ visible: fitted < end - start ? [left, Math.min(left + fitted, end)] : null });
  }

  draw() {
    const { surface, model } = this;
    if (model.state.view !== "timeline" || !model.trace.ordered) return;
    this.rewindForNewThreads();
    const lanes = this.lanes();
    const bottomOf = (/** @type {Lane} */ lane) => lane.top + HEADING + lane.rows * ROW;
    const top = surface.begin(bottomOf(lanes[lanes.length - 1]) + ROW);
    if (surface.width === 0) return;
    for (const lane of lanes) {
      if (bottomOf(lane) > top && lane.top < top + surface.height) this.drawLane(lane, lane.top - top);
    }
    this.drawRuler();
    this.drawRange();
  }

  /**
   * @param {Lane} lane
   * @param {number} y
   */
  drawLane(lane, y) {
    const { surface } = this;
    const { trace } = this.model;
    const thread = trace.threads[lane.thread];
    const rowsTop = y + HEADING;
    const first = Math.max(1, Math.floor(-rowsTop / ROW));
    const last = Math.min(lane.rows, Math.ceil((surface.height - rowsTop) / ROW));
    const traits = traceLane(trace, thread, {
      visible: this.visible(),
      width: surface.width,
      depths: [first, last],
      nodeTraits: this.nodeTraits(),
      frame: (node, left, right) =>
        surface.frame(trace.nodes.func[node], left, right, rowsTop + (trace.nodes.depth[node] - 1) * ROW),
    });
    // The heading stays in view while its lane does.
    const headingTop = Math.min(Math.max(y, RULER), rowsTop + lane.rows * ROW - HEADING);
    surface.fill("panel", 0, headingTop, surface.width, HEADING - 1);
    const folded = lane.rows < thread.deepest ? `  (click for all ${thread.deepest} levels)` : "";
    surface.write("ink", thread.name + folded, 4, headingTop);
    traits.forEach((bits, column) => {
      const x = column * COLUMN;
      const colour = stripColour(bits);
      if (colour) surface.fill(colour, x, headingTop + ROW + 2, COLUMN, 5);
      if (bits & MARKED) surface.fill("mark", x, headingTop + ROW - 1, COLUMN, 3);
      if (bits & MERGED && column % 2 === 0) surface.fill("ink", x, headingTop + HEADING - 2, COLUMN, 1);
    });
  }

  drawRuler() {
    const { surface } = this;
    const [from, to] = this.visible();
    const least = Math.max(((to - from) * 96) / surface.width, 1);
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
    surface.fill("paper", 0, 0, surface.width, RULER);
    surface.fill("rule", 0, RULER - 1, surface.width, 1);
    for (let tick = Math.ceil(from / step); tick * step < to; tick++) {
      const x = Math.floor(this.xOf(tick * step));
      surface.fill("rule", x, 0, 1, RULER);
      surface.write("faint", formatMoment(tick * step, step, this.model.trace.unit), x + 4, 3);
    }
  }

  drawRange() {
    const range = this.draft ?? this.model.state.range;
    if (!range) return;
    const { surface } = this;
    const [left, right] = range.map((time) => Math.min(Math.max(this.xOf(time), -2), surface.width + 2));
    surface.pen.globalAlpha = 0.15;
    surface.fill("accent", left, 0, right - left, surface.height);
    surface.pen.globalAlpha = 1;
    for (const x of [left, right]) surface.fill("accent", x - 1, 0, 2, surface.height);
  }

  /**
   * @param {number} x
   * @param {number} y on the canvas
   * @returns {{lane: Lane, onHeading: boolean, call: ReturnType<typeof callAt>} | null}
   */
  targetAt(x, y) {
    const { trace } = this.model;
    const down = y + this.surface.box.scrollTop;
    const lane = this.lanes().findLast(({ top }) => top <= down);
    if (!lane || y < RULER) return null;
    const row = Math.floor((down - lane.top - HEADING) / ROW) + 1;
    const onHeading = row < 1 || y < RULER + HEADING;
    const call = onHeading || row > lane.rows ? null : callAt(trace, trace.threads[lane.thread], this.timeAt(x), row);
    return { lane, onHeading, call };
  }

  /** @param {ReturnType<typeof callAt> | undefined} call */
  describe(call) {
    if (!call) {
      showStatus("");
      return;
    }
    const { trace } = this.model;
    const [start, end] = call.span;
    const length = formatTimeInWords(end - start, trace.unit);
    const ran =
      trace.clocks.length > 1 && call.cpu !== end - start ? ` (ran ${formatTimeInWords(call.cpu, trace.unit)})` : "";
    const what = call.merged ? `A sample of the calls merged in ${length}` : length + ran;
    const when = formatMoment(start, Math.max((end - start) / 10, 1), trace.unit);
    showStatus(`${what} at ${when}: ${nameOf(trace.functions[trace.nodes.func[call.node]])}`);
  }

  /** @param {number} index of a thread */
  isMarkedInView(index) {
    const { trace } = this.model;
    const thread = trace.threads[index];
    const [first, last] = this.visible().map((time) => pointAt(trace, thread, time));
    const traits = this.nodeTraits();
    return trace.points.node.subarray(first, last + 1).some((node) => traits[node] & MARKED);
  }

  /**
   * Scrolls to a row of a thread's lane, which is unfolded if the row is hidden.
   * @param {number} thread
   * @param {number} row
   */
  revealRow(thread, row) {
    if (row > FOLDED_ROWS) this.unfolded = thread;
    // There is nowhere to scroll to until the picture has its new height.
    this.draw();
    const top = this.lanes().find((lane) => lane.thread === thread)?.top ?? 0;
    this.surface.reveal(top + HEADING + (row - 1) * ROW);
  }
}

// Draws the timeline: a ruler, and a lane for each core, process and thread.

import { Cores, ELSEWHERE, IDLE } from "./cores.js";
import { byId } from "./dom.js";
import { formatCount, formatTimeInWords } from "./format.js";
import { COLUMN, traceLane } from "./lanes.js";
import { HEADING, RULER, isCrowded, layOut, rowTop, toggling } from "./layout.js";
import { cached } from "./model.js";
import { drawRuler } from "./ruler.js";
import { IN_INTERRUPT, IN_KERNEL, MARKED, Strip } from "./strip.js";
import { ROW, Surface } from "./surface.js";

/** @import { Occupant } from "./cores.js" */
/** @import { Lane } from "./layout.js" */
/** @import { Model } from "./model.js" */
/** @import { Span } from "./state.js" */

/** How much of a frame's colour is gone while its thread is switched out. */
const PALENESS = 0.45;

export class Timeline {
  /** @param {Model} model */
  constructor(model) {
    const { trace } = model;
    this.model = model;
    this.cores = new Cores(trace);
    this.surface = new Surface(byId("timeline"), model, () => this.draw());
    /** @type {Span | null} the range that is being dragged out */
    this.draft = null;
    /** @type {(top: number) => void} draws what lies over the lanes, which are scrolled by so much */
    this.drawOver = () => {};
    /** The state's `top` when the box was last in step with it. */
    this.knownTop = -1;
    this.lanes = cached(
      () => ["threads", "lanes", "toggled", "groups", "deep"].map((name) => Reflect.get(model.state, name)).join("/"),
      () => layOut(model),
    );
    this.traits = cached(
      () => `${model.state.func}/${model.state.query}`,
      () => this.findTraits(),
    );
    byId("no-order").hidden = trace.ordered;
    byId("timeline").hidden = !trace.ordered;
    byId("timeline-foot").hidden = !trace.ordered;
    if (trace.mergedBelow > 0) {
      byId("timeline-merged").textContent =
        `Many calls within ${formatTimeInWords(trace.mergedBelow, trace.unit)} are merged, and one sampled stack stands for them.`;
    }
  }

  findTraits() {
    const { trace } = this.model;
    /** @type {Record<string, number>} */
    const ofCategory = { kernel: IN_KERNEL, interrupt: IN_INTERRUPT };
    const ofFunction = trace.functions.map(
      (func, id) => (ofCategory[func.category] ?? 0) | (this.model.isMarked(id) ? MARKED : 0),
    );
    const traits = new Uint8Array(trace.parents.length);
    trace.parents.forEach((parent, node) => {
      if (parent >= 0) traits[node] = (traits[parent] & (MARKED | IN_INTERRUPT)) | ofFunction[trace.nodes.func[node]];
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

  /**
   * @param {Span} span
   * @returns {Span} its edges in pixels, at most a little beyond the canvas
   */
  edgesOf(span) {
    const { width } = this.surface;
    const [from, to] = this.visible();
    const [left, right] = span.map((time) => Math.min(Math.max(((time - from) * width) / (to - from), -2), width + 2));
    return [left, right];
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
    this.model.go({ visible: fitted < end - start ? [left, Math.min(left + fitted, end)] : null });
  }

  draw() {
    const { surface, model } = this;
    if (model.state.view !== "timeline" || !model.trace.ordered) {
      this.knownTop = -1;
      return;
    }
    const lanes = this.lanes();
    const { bottom } = lanes[lanes.length - 1];
    surface.box.style.setProperty("--lanes", `${isCrowded(model) ? bottom + 4 : 0}px`);
    surface.begin(bottom);
    const top = this.followScrolling();
    if (surface.width === 0) return;
    for (const lane of lanes) {
      if (lane.bottom > top && lane.top < top + surface.height) this.drawLane(lane, top);
    }
    this.drawOver(top);
    drawRuler(surface, this.visible(), model.trace.unit);
    this.drawRange();
    byId("fold").textContent = this.hasOpenLanes() ? "Close all" : "Open all";
  }

  hasOpenLanes() {
    return this.lanes().some(({ kind, isOpen }) => kind === "thread" && isOpen);
  }

  /** Scrolls to where the state says if that is new, and else tells the state where the user has scrolled to. */
  followScrolling() {
    const { model } = this;
    const { box } = this.surface;
    if (model.state.top !== this.knownTop) box.scrollTop = model.state.top;
    this.knownTop = Math.round(box.scrollTop);
    if (model.state.top !== this.knownTop) model.remember({ top: this.knownTop });
    return box.scrollTop;
  }

  /**
   * Where a lane's heading is on the canvas. It stays in view while its lane does.
   * @param {Lane} lane
   * @param {number} top
   */
  headingTop(lane, top) {
    return Math.min(Math.max(lane.top - top, RULER), lane.bottom - top - HEADING);
  }

  /**
   * @param {Lane} lane
   * @param {number} top
   */
  drawLane(lane, top) {
    const { surface } = this;
    const y = rowTop(lane, 1) - top;
    const strip = lane.kind === "core" ? this.drawCore(lane.index, y) : this.drawThreads(lane, y);
    const headingTop = this.headingTop(lane, top);
    const time = lane.kind === "core" ? "" : this.model.spellThreads(lane.threads);
    const timeLeft = surface.width - surface.measure(time) - 4;
    const indent = lane.isInGroup ? 18 : 4;
    const textTop = headingTop + (HEADING - ROW) / 2;
    surface.fill("paper", 0, headingTop, surface.width, HEADING);
    surface.fill("panel", 0, headingTop, surface.width, HEADING - 1);
    strip.draw(surface, headingTop, HEADING - 1);
    const twist = lane.kind === "core" ? "" : lane.isOpen ? "▾ " : "▸ ";
    surface.writeOver(surface.cut(twist + this.titleOf(lane), timeLeft - indent - 8), indent, textTop);
    surface.writeOver(time, timeLeft, textTop);
  }

  /** @param {Lane} lane */
  titleOf({ kind, index, threads }) {
    const { trace } = this.model;
    if (kind === "core") return this.cores.nameOf(index);
    return kind === "thread"
      ? trace.threads[index].name
      : `${trace.processes[index]}: ${formatCount(threads.length, "thread")}`;
  }

  /**
   * Draws a lane's frames, if it has any, and returns its strip.
   * @param {Lane} lane
   * @param {number} y of its first row
   */
  drawThreads(lane, y) {
    const { surface } = this;
    const { trace } = this.model;
    const strip = new Strip(trace, this.visible(), surface.width, this.traits()).addThreads(lane.threads);
    if (lane.rows === 0) return strip;
    /** @type {[func: number, left: number, right: number, y: number][]} */
    const frames = [];
    traceLane(trace, trace.threads[lane.index], {
      visible: this.visible(),
      width: surface.width,
      depths: [Math.max(1, Math.floor(-y / ROW)), Math.min(lane.rows, Math.ceil((surface.height - y) / ROW))],
      frame: (node, left, right) =>
        frames.push([trace.nodes.func[node], left, right, y + (trace.nodes.depth[node] - 1) * ROW]),
    });
    for (const frame of frames) surface.fillFrame(...frame);
    for (let column = 0; column < strip.columns; column++) {
      surface.pen.globalAlpha = PALENESS * Math.max(1 - strip.busy(column), 0);
      surface.fill("paper", column * COLUMN, y, COLUMN, lane.rows * ROW);
    }
    surface.pen.globalAlpha = 1;
    for (const frame of frames) surface.labelFrame(...frame);
    if (lane.hiddenRows > 0)
      surface.write("accent", `Show ${formatCount(lane.hiddenRows, "more level")}`, 4, y + lane.rows * ROW);
    return strip;
  }

  /**
   * Draws who had a core, and returns its strip.
   * @param {number} core
   * @param {number} y
   */
  drawCore(core, y) {
    const { strip, occupants } = this.cores.survey(core, this.visible(), this.surface.width, this.traits());
    let first = 0;
    occupants.forEach((occupant, column) => {
      const next = occupants[column + 1];
      if (next?.thread === occupant.thread && next.handler === occupant.handler && next.isIdle === occupant.isIdle)
        return;
      this.drawTurn(occupant, first * COLUMN, (column + 1) * COLUMN, y);
      first = column + 1;
    });
    return strip;
  }

  /**
   * @param {Occupant} occupant
   * @param {number} left
   * @param {number} right
   * @param {number} y
   */
  drawTurn({ thread, handler, isIdle }, left, right, y) {
    const { surface } = this;
    if (handler >= 0) {
      surface.frame(handler, left, right, y);
    } else if (thread !== ELSEWHERE) {
      const name = thread === IDLE ? "Idle" : this.model.trace.threads[thread].name;
      const width = right - left > 3 ? right - left - 1 : right - left;
      surface.fill(isIdle ? "idle" : "task", left, y, width, ROW - 1);
      surface.write(isIdle ? "ink" : "frame-ink", surface.cut(name, width - 6), left + 3, y, width - 6);
    }
  }

  drawRange() {
    const range = this.draft ?? this.model.state.range;
    if (!range) return;
    const { surface } = this;
    const [left, right] = this.edgesOf(range);
    surface.pen.globalAlpha = 0.15;
    surface.fill("accent", left, 0, right - left, surface.height);
    surface.pen.globalAlpha = 1;
    for (const x of [left, right]) surface.fill("accent", x - 1, 0, 2, surface.height);
  }

  /**
   * @param {number} y on the canvas
   * @returns {{lane: Lane, row: number} | null} row 0 is the heading
   */
  rowAt(y) {
    const top = this.surface.box.scrollTop;
    const lane = this.lanes().find(({ bottom }) => bottom > top + y);
    if (!lane || y < RULER) return null;
    const isOnHeading = y < this.headingTop(lane, top) + HEADING;
    return { lane, row: isOnHeading ? 0 : Math.floor((top + y - rowTop(lane, 1)) / ROW) + 1 };
  }

  /**
   * Opens what hides a row of a thread's lane, and scrolls to it.
   * @param {number} thread
   * @param {number} row
   */
  revealRow(thread, row) {
    const { model } = this;
    const holder = () => /** @type {Lane} */ (this.lanes().findLast(({ threads }) => threads.includes(thread)));
    while (!holder().isOpen) model.go(toggling(model.state, holder()));
    if (row > holder().rows) model.go({ deep: [...model.state.deep, thread] });
    this.surface.reveal(rowTop(holder(), row));
    return holder();
  }
}

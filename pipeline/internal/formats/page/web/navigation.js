// Moving about the timeline by mouse, touch, keys and search.

import { byId, onKeys } from "./dom.js";
import { formatCount } from "./format.js";
import { callAt } from "./lanes.js";
import { cached } from "./model.js";
import { ROW } from "./surface.js";
import { RULER } from "./timeline.js";

/** @import { Lane, Timeline } from "./timeline.js" */

/** How far a pointer may move in a click, in pixels. */
const SLACK = 4;

export class Navigation {
  /** @param {Timeline} timeline */
  constructor(timeline) {
    const { model } = timeline;
    this.timeline = timeline;
    this.model = model;
    /** @type {Map<number, {x: number, y: number}>} the pointers that are down */
    this.pointers = new Map();
    this.gesture = { x: 0, y: 0, selects: false, moved: false };
    this.hits = cached(
      () => `${model.state.threads}/${model.state.query}`,
      () => this.findCalls(),
    );
    /** @type {number} the point of the last call that the search went to */
    this.lastHit = -1;
    this.listenToPointers();
    this.listenToKeys();
  }

  listenToPointers() {
    const { timeline } = this;
    const { canvas, box } = timeline.surface;
    canvas.addEventListener("pointerdown", (event) => this.press(event));
    canvas.addEventListener("pointermove", (event) => this.move(event));
    canvas.addEventListener("pointerup", (event) => this.release(event));
    canvas.addEventListener("pointercancel", (event) => this.release(event));
    canvas.addEventListener("click", (event) => this.click(event));
    canvas.addEventListener("dblclick", (event) => {
      const span = timeline.targetAt(event.offsetX, event.offsetY)?.call?.span;
      if (span) this.frame(span, 1.1);
    });
    canvas.addEventListener(
      "wheel",
      (event) => {
        event.preventDefault();
        const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : ROW;
        if (event.shiftKey) box.scrollTop += (event.deltaY || event.deltaX) * pixels;
        else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) this.pan(event.deltaX * pixels);
        else this.zoom(Math.exp(event.deltaY * pixels * (event.ctrlKey ? 0.01 : 0.003)), event.offsetX);
      },
      { passive: false },
    );
  }

  listenToKeys() {
    const { surface } = this.timeline;
    const zoomIn = () => this.zoom(1 / 2, surface.width / 2);
    const zoomOut = () => this.zoom(2, surface.width / 2);
    const left = () => this.pan(-surface.width / 5);
    const right = () => this.pan(surface.width / 5);
    const showAll = () => this.model.go({ visible: null });
    const selectVisible = () => this.selectRange(...this.timeline.visible());
    onKeys(surface.box, {
      "+": zoomIn,
      "=": zoomIn,
      w: zoomIn,
      "-": zoomOut,
      s: zoomOut,
      ArrowLeft: left,
      a: left,
      ArrowRight: right,
      d: right,
      0: showAll,
      Enter: selectVisible,
      Escape: () => (this.model.state.range ? this.model.go({ range: null }) : zoomOut()),
    });
    for (const [id, action] of Object.entries({
      "zoom-in": zoomIn,
      "zoom-out": zoomOut,
      fit: showAll,
      "select-visible": selectVisible,
    })) {
      byId(id).addEventListener("click", action);
    }
  }

  /**
   * @param {number} factor by which more time comes into view
   * @param {number} x the place that stays put
   */
  zoom(factor, x) {
    const [from, to] = this.timeline.visible();
    const fixed = this.timeline.timeAt(x);
    const scale = Math.max(factor, 8 / (to - from));
    this.timeline.show(fixed - (fixed - from) * scale, (to - from) * scale);
  }

  /** @param {number} pixels */
  pan(pixels) {
    const [from, to] = this.timeline.visible();
    this.timeline.show(this.timeline.timeAt(pixels), to - from);
  }

  /**
   * @param {[number, number]} span to put in the middle
   * @param {number} times its length that comes into view
   */
  frame([start, end], times) {
    const length = Math.max((end - start) * times, 8);
    this.timeline.show((start + end - length) / 2, length);
  }

  /**
   * @param {number} a
   * @param {number} b
   */
  selectRange(a, b) {
    const { start, end } = this.model.trace;
    const from = Math.max(Math.round(Math.min(a, b)), start);
    const to = Math.min(Math.round(Math.max(a, b)), end);
    this.model.go({ range: from < to && to - from < end - start ? [from, to] : null });
  }

  /** @param {PointerEvent} event */
  press(event) {
    if (event.button !== 0) return;
    const { offsetX: x, offsetY: y } = event;
    this.timeline.surface.canvas.setPointerCapture(event.pointerId);
    this.pointers.set(event.pointerId, { x, y });
    const isFirst = this.pointers.size === 1;
    this.gesture = { x, y, selects: isFirst && (y < RULER || event.shiftKey), moved: !isFirst };
  }

  /** @param {PointerEvent} event */
  move(event) {
    const { timeline, gesture } = this;
    const { offsetX: x, offsetY: y } = event;
    const last = this.pointers.get(event.pointerId);
    if (!last) {
      timeline.surface.canvas.style.cursor = y < RULER ? "col-resize" : "";
      timeline.describe(timeline.targetAt(x, y)?.call);
      return;
    }
    gesture.moved ||= Math.hypot(x - gesture.x, y - gesture.y) > SLACK;
    if (!gesture.moved) return;
    const other = [...this.pointers.values()].find((pointer) => pointer !== last);
    if (other) {
      this.zoom(Math.max(Math.abs(last.x - other.x), SLACK) / Math.max(Math.abs(x - other.x), SLACK), other.x);
    } else if (gesture.selects) {
      timeline.draft = [timeline.timeAt(Math.min(x, gesture.x)), timeline.timeAt(Math.max(x, gesture.x))];
      timeline.draw();
    } else {
      timeline.surface.box.scrollTop += last.y - y;
      this.pan(last.x - x);
    }
    this.pointers.set(event.pointerId, { x, y });
  }

  /** @param {PointerEvent} event */
  release(event) {
    const { draft } = this.timeline;
    this.pointers.delete(event.pointerId);
    this.timeline.draft = null;
    if (draft && event.type === "pointerup") this.selectRange(...draft);
    else if (draft) this.timeline.draw();
  }

  /** @param {MouseEvent} event */
  click(event) {
    if (this.gesture.moved || event.detail > 1) return;
    const { model, timeline } = this;
    const target = timeline.targetAt(event.offsetX, event.offsetY);
    timeline.describe(target?.call);
    if (!target) model.go({ range: null });
    else if (target.onHeading) model.go({ threads: model.state.threads.length === 1 ? [] : [target.lane.thread] });
    else model.go({ func: target.call ? model.trace.nodes.func[target.call.node] : -1 });
  }

  /**
   * The calls of some functions, in order of time.
   * @param {(func: number) => boolean} isWanted
   */
  findCalls(isWanted = (func) => this.model.found()?.[func] ?? false) {
    const { trace } = this.model;
    const { wall, node, floor } = trace.points;
    const { depth, func } = trace.nodes;
    const innermost = new Int32Array(trace.parents.length).fill(-1);
    trace.parents.forEach((parent, n) => {
      if (parent >= 0) innermost[n] = isWanted(func[n]) ? n : innermost[parent];
    });
    /** @type {{lane: Lane, point: number, row: number}[]} */
    const calls = [];
    for (const lane of this.timeline.lanes()) {
      const { firstPoint, endPoint } = trace.threads[lane.thread];
      for (let point = firstPoint; point < endPoint; point++) {
        const wanted = innermost[node[point]];
        if (wanted >= 0 && depth[wanted] > floor[point]) calls.push({ lane, point, row: depth[wanted] });
      }
    }
    return calls.sort((a, b) => wall[a.point] - wall[b.point]);
  }

  /**
   * Goes to the next or the previous call that the search finds.
   * @param {number} step
   * @returns {string} which it is
   */
  findNext(step) {
    const { timeline, model } = this;
    const { trace } = model;
    const hits = this.hits();
    if (hits.length === 0) return "";
    const last = hits.findIndex(({ point }) => point === this.lastHit);
    const index = last < 0 ? 0 : (last + step + hits.length) % hits.length;
    const { lane, point, row } = hits[index];
    this.lastHit = point;
    const call = callAt(trace, trace.threads[lane.thread], trace.points.wall[point], row);
    this.frame(call?.span ?? [trace.points.wall[point], trace.points.wall[point]], 4);
    if (call) model.adjust({ func: trace.nodes.func[call.node] });
    timeline.revealRow(lane.thread, row);
    timeline.describe(call);
    return `${index + 1} of ${formatCount(hits.length, "call")}`;
  }

  /** Brings a call of the selected function into view: one that is in the visible time, if there is one. */
  showSelected() {
    const { timeline } = this;
    const { trace, state } = this.model;
    const [from, to] = timeline.visible();
    const { wall } = trace.points;
    const calls = this.findCalls((func) => func === state.func);
    const next = calls.find(({ point }) => wall[point] >= from);
    const isMarkedInView = timeline.lanes().some(({ thread }) => timeline.isMarkedInView(thread));
    const earlier = calls.findLast(({ point }) => wall[point] < from);
    const call = next && (wall[next.point] < to || !isMarkedInView) ? next : earlier;
    if (!call) return;
    if (!isMarkedInView) timeline.show(wall[call.point] - (to - from) / 4, to - from);
    timeline.revealRow(call.lane.thread, call.row);
  }
}

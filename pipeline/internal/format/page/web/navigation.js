// Moving about the timeline by mouse, touch and keys.

import { byId, onKeys, showStatus } from "./dom.js";
import { RULER, toggling } from "./layout.js";
import { readSpot, readView } from "./readout.js";
import { ROW } from "./surface.js";

/** @import { Cursor } from "./cursor.js" */
/** @import { Timeline } from "./timeline.js" */

/** How far a pointer may move in a click, in pixels. */
const SLACK = 4;

export class Navigation {
  /**
   * @param {Timeline} timeline
   * @param {Cursor} cursor
   */
  constructor(timeline, cursor) {
    this.timeline = timeline;
    this.cursor = cursor;
    this.model = timeline.model;
    /** @type {Map<number, {x: number, y: number}>} the pointers that are down */
    this.pointers = new Map();
    this.gesture = { x: 0, y: 0, selects: false, moved: false };
    this.listenToPointers();
    this.listenToKeys();
  }

  /** What the status line says while the pointer is on nothing. */
  status() {
    return this.model.trace.ordered ? this.cursor.reading()?.text || readView(this.timeline) : "";
  }

  /** @param {MouseEvent} event */
  readingAt({ offsetX, offsetY }) {
    const { timeline } = this;
    const target = timeline.rowAt(offsetY);
    return target && readSpot(timeline, target.lane, target.row, timeline.timeAt(offsetX));
  }

  listenToPointers() {
    const { timeline } = this;
    const { canvas, box } = timeline.surface;
    canvas.addEventListener("pointerdown", (event) => this.press(event));
    canvas.addEventListener("pointermove", (event) => this.move(event));
    canvas.addEventListener("pointerup", (event) => this.release(event));
    canvas.addEventListener("pointercancel", (event) => this.release(event));
    canvas.addEventListener("click", (event) => this.click(event));
    canvas.addEventListener("dblclick", (event) => this.doubleClick(event));
    canvas.addEventListener("mouseleave", () => showStatus(this.status()));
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
    const { cursor, model, timeline } = this;
    const { surface } = timeline;
    const middle = () => {
      const time = cursor.spot()?.time;
      return time === undefined ? surface.width / 2 : timeline.edgesOf([time, time])[0];
    };
    const zoomIn = () => this.zoom(1 / 2, middle());
    const zoomOut = () => this.zoom(2, middle());
    const left = () => this.pan(-surface.width / 5);
    const right = () => this.pan(surface.width / 5);
    const showAll = () => model.go({ visible: null });
    const selectVisible = () => this.selectRange(...this.timeline.visible());
    const fold = () =>
      model.go({ lanes: timeline.hasOpenLanes() ? "closed" : "open", toggled: [], groups: [], deep: [] });
    const stepBack = () => {
      if (model.state.range) model.go({ range: null });
      else if (cursor.spot()) cursor.clear();
      else zoomOut();
    };
    onKeys(surface.box, {
      "+": zoomIn,
      "=": zoomIn,
      w: zoomIn,
      "-": zoomOut,
      s: zoomOut,
      ArrowUp: () => cursor.up(),
      ArrowDown: () => cursor.down(),
      ArrowLeft: () => cursor.sideways(-1) || left(),
      a: left,
      ArrowRight: () => cursor.sideways(1) || right(),
      d: right,
      0: showAll,
      Enter: () => cursor.toggle() || this.selectRange(...(cursor.reading()?.span ?? timeline.visible())),
      c: fold,
      Escape: stepBack,
    });
    for (const [id, action] of Object.entries({
      "zoom-in": zoomIn,
      "zoom-out": zoomOut,
      fit: showAll,
      fold,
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
      showStatus(this.readingAt(event)?.text || this.status());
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
    const { model, timeline, cursor } = this;
    const target = timeline.rowAt(event.offsetY);
    if (!target) {
      if (event.offsetY < RULER) model.go({ range: null });
      else cursor.clear();
      return;
    }
    const { lane, row } = target;
    if (row > lane.rows && lane.hiddenRows > 0) {
      model.go({ deep: [...model.state.deep, lane.index] });
    } else if (this.readingAt(event)?.text) {
      cursor.moveTo(lane, lane.kind === "core" ? 1 : row, timeline.timeAt(event.offsetX));
      if (row === 0) model.go(toggling(model.state, lane));
    } else {
      cursor.clear();
    }
  }

  /** @param {MouseEvent} event */
  doubleClick(event) {
    const { model } = this;
    const target = this.timeline.rowAt(event.offsetY);
    const span = this.readingAt(event)?.span;
    if (span) this.frame(span, 1.1);
    else if (target?.row === 0) model.chooseThreads(model.state.threads.length > 0 ? [] : target.lane.threads);
  }
}

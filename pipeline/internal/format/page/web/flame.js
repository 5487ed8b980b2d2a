// The flame graph.

import { byId, onKeys, showStatus } from "./dom.js";
import { formatCount, formatTimeInWords, nameOf } from "./format.js";
import { cached } from "./model.js";
import { ROW, Surface } from "./surface.js";

/** @import { Model } from "./model.js" */
/** @import { Frame } from "./tree.js" */

export class Flame {
  /** @param {Model} model */
  constructor(model) {
    this.model = model;
    this.surface = new Surface(byId("flame"), model, () => this.draw());
    /** The node of the frame that the keys move from. */
    this.cursor = -1;
    this.marked = cached(
      () => `${model.scope()}/${model.state.func}/${model.state.query}`,
      () =>
        model
          .tree()
          .frames.filter((frame) => model.isMarked(frame.func))
          .sort((a, b) => b.total - a.total),
    );
    this.revealNewZoom = cached(
      () => String(model.state.zoom),
      () => {
        if (model.state.zoom.length > 0) this.surface.reveal(this.zoomed().depth * ROW);
      },
    );
    if (model.trace.droppedPaths > 0) {
      byId("flame-merged").textContent =
        `The ${formatCount(model.trace.droppedPaths, "smallest call path")} are merged into their callers.`;
    }
    this.listen();
  }

  listen() {
    const { canvas, box } = this.surface;
    canvas.addEventListener("mousemove", (event) => showStatus(this.describe(this.frameAt(event)) || this.status()));
    canvas.addEventListener("mouseleave", () => showStatus(this.status()));
    canvas.addEventListener("click", (event) => this.select(this.frameAt(event)));
    canvas.addEventListener("dblclick", (event) => this.zoomTo(this.frameAt(event)));
    byId("unzoom").addEventListener("click", () => this.zoomOut());
    onKeys(box, {
      ArrowUp: () => this.moveTo(this.current().parent),
      ArrowDown: () => this.moveTo(this.current().children[0]),
      ArrowLeft: () => this.moveSideways(-1),
      ArrowRight: () => this.moveSideways(1),
      Enter: () => this.zoomTo(this.current()),
      Escape: () => this.zoomOut(),
    });
  }

  /** The frame that fills the width. */
  zoomed() {
    const { byNode, root } = this.model.tree();
    const frame = byNode[this.model.state.zoom.at(-1) ?? -1];
    return frame?.total > 0 ? frame : root;
  }

  current() {
    return this.model.tree().byNode[this.cursor] ?? this.zoomed();
  }

  /**
   * @param {Frame} frame
   * @returns {[number, number]} its edges, in pixels
   */
  edgesOf(frame) {
    const zoomed = this.zoomed();
    const scale = this.surface.box.clientWidth / (zoomed.total || 1);
    return [(frame.left - zoomed.left) * scale, (frame.left + frame.total - zoomed.left) * scale];
  }

  draw() {
    const { surface, model } = this;
    if (model.state.view !== "flame") return;
    const tree = model.tree();
    surface.begin((tree.deepest + 2) * ROW);
    this.revealNewZoom();
    const top = surface.box.scrollTop;
    const isInRows = (/** @type {Frame} */ frame) =>
      (frame.depth + 1) * ROW > top && frame.depth * ROW < top + surface.height;
    const waiting = [...tree.root.children];
    for (let frame = waiting.pop(); frame; frame = waiting.pop()) {
      const [left, right] = this.edgesOf(frame);
      if (right - left < 0.5 || right < 0.01 || left > surface.width - 0.01 || frame.depth * ROW > top + surface.height)
        continue;
      if (isInRows(frame)) surface.frame(frame.func, left, right, frame.depth * ROW - top);
      for (const child of frame.children) waiting.push(child);
    }
    surface.fill("panel", 0, -top, surface.width, ROW - 1);
    surface.write("ink", `All: ${model.about()}${formatTimeInWords(tree.root.total, model.trace.unit)}`, 3, -top);
    for (const frame of this.marked().filter(isInRows)) {
      const [left, right] = this.edgesOf(frame);
      if (right - left < 3)
        surface.outline(
          "mark",
          Math.min(left, surface.width - 2 + Math.max(left - surface.width, 0) * 2),
          frame.depth * ROW - top,
          2,
        );
    }
    const cursor = tree.byNode[this.cursor];
    if (cursor && model.isMarked(cursor.func)) {
      const [left, right] = this.edgesOf(cursor).map((x) => Math.min(Math.max(x, 0), surface.width));
      // The outline goes around the frame's mark, which it would hide.
      const margin = right - left < 5 ? 4 : 2;
      if (right > 0 && left < surface.width) {
        surface.outline("ink", left - margin, cursor.depth * ROW - top, right - left + 2 * margin);
      }
    }
    byId("unzoom").toggleAttribute("disabled", model.state.zoom.length === 0);
  }

  /** @param {MouseEvent} event */
  frameAt(event) {
    const depth = Math.floor((event.offsetY + this.surface.box.scrollTop) / ROW);
    const isUnder = (/** @type {Frame} */ frame) => {
      const [left, right] = this.edgesOf(frame);
      return left <= event.offsetX + 0.5 && event.offsetX + 0.5 < right;
    };
    /** @type {Frame | undefined} */
    let frame = this.model.tree().root;
    while (frame && frame.depth < depth) frame = frame.children.find(isUnder);
    return frame;
  }

  /** @param {Frame | undefined} frame */
  describe(frame) {
    const { model } = this;
    const { trace } = model;
    if (!frame) return "";
    if (frame.func < 0)
      return `${model.spell(frame.total)}: all of ${formatCount(model.sums().threads.length, "thread")}`;
    const lacks = frame.mayLack && !model.state.range ? "~" : "";
    const calls = trace.ordered ? `, ${lacks || model.aboutCalls(frame.func)}${formatCount(frame.calls, "call")}` : "";
    return `${model.spell(frame.total, lacks || model.about())}${calls}: ${nameOf(trace.functions[frame.func])}`;
  }

  /** What the status line says while the pointer is on nothing. */
  status() {
    const frame = this.current();
    return this.describe(frame.func === this.model.state.func && this.isInView(frame) ? frame : this.zoomed());
  }

  /** @param {Frame} frame */
  isInView(frame) {
    const [left, right] = this.edgesOf(frame);
    return right > 0.01 && left < this.surface.box.clientWidth - 0.01;
  }

  /** @param {Frame | undefined} frame */
  select(frame) {
    this.cursor = frame?.node ?? -1;
    this.model.go({ func: frame?.func ?? -1 });
  }

  /** @param {Frame | null | undefined} frame */
  moveTo(frame) {
    if (!frame) return;
    this.cursor = frame.node;
    this.model.go(this.isInView(frame) ? { func: frame.func } : { func: frame.func, zoom: [] });
    this.surface.reveal(frame.depth * ROW);
  }

  /** @param {number} step */
  moveSideways(step) {
    const frame = this.current();
    const siblings = frame.parent?.children ?? [];
    this.moveTo(siblings[siblings.indexOf(frame) + step]);
  }

  /** @param {Frame | undefined} frame */
  zoomTo(frame) {
    if (!frame || frame === this.zoomed()) return;
    this.model.go({ zoom: frame.parent ? [...this.model.state.zoom, frame.node] : [] });
  }

  zoomOut() {
    this.model.go({ zoom: this.model.state.zoom.slice(0, -1) });
  }

  /**
   * Goes to another frame that the search finds, from the largest down.
   * @param {number} step
   * @returns {string} which it is
   */
  findNext(step) {
    const found = this.marked();
    if (found.length === 0) return "";
    const last = found.indexOf(this.model.tree().byNode[this.cursor]);
    const index = last < 0 ? 0 : (last + step + found.length) % found.length;
    this.moveTo(found[index]);
    return `${index + 1} of ${formatCount(found.length, "frame")}`;
  }

  /** Brings the selected function's largest frame into view. */
  showSelected() {
    const { model } = this;
    const largest = model
      .tree()
      .frames.filter((frame) => frame.func === model.state.func)
      .sort((a, b) => b.total - a.total);
    this.moveTo(largest[0]);
  }
}

// A canvas that shows the part of a tall picture that is scrolled into view.

import { element } from "./dom.js";
import { shortenName } from "./format.js";

/** @import { Model } from "./model.js" */

export const ROW = 18;
const LETTER = 6.4;

export class Surface {
  /**
   * @param {HTMLElement} box
   * @param {Model} model
   * @param {() => void} draw
   */
  constructor(box, model, draw) {
    this.box = box;
    this.model = model;
    this.canvas = element("canvas", "");
    this.picture = element("div", "", this.canvas);
    this.pen = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d", { alpha: false }));
    this.width = 0;
    this.height = 0;
    /** @type {Map<string, string>} */
    this.colours = new Map();
    box.append(this.picture);
    box.addEventListener("scroll", draw);
    new ResizeObserver(draw).observe(box);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
      this.colours.clear();
      draw();
    });
  }

  /** @param {string} name a variable of the style sheet */
  colour(name) {
    const colour = this.colours.get(name) ?? getComputedStyle(this.box).getPropertyValue(`--${name}`);
    this.colours.set(name, colour);
    return colour;
  }

  /**
   * Starts a picture of a height, and returns how far it is scrolled. The pen then draws in the canvas's own pixels.
   * @param {number} height
   */
  begin(height) {
    const { box, canvas, pen } = this;
    this.picture.style.height = `${Math.max(height, box.clientHeight)}px`;
    this.width = box.clientWidth;
    this.height = box.clientHeight;
    const [across, down] = [this.width, this.height].map((length) => Math.round(length * devicePixelRatio));
    if (canvas.width !== across || canvas.height !== down) {
      Object.assign(canvas, { width: across, height: down });
      Object.assign(canvas.style, { width: `${this.width}px`, height: `${this.height}px` });
    }
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    pen.font = "12px system-ui, sans-serif";
    pen.textBaseline = "middle";
    this.fill("paper", 0, 0, this.width, this.height);
    return box.scrollTop;
  }

  /**
   * @param {string} colour
   * @param {number} x
   * @param {number} y
   * @param {number} width
   * @param {number} height
   */
  fill(colour, x, y, width, height) {
    this.pen.fillStyle = this.colour(colour);
    this.pen.fillRect(x, y, width, height);
  }

  /**
   * @param {string} colour
   * @param {string} text
   * @param {number} x
   * @param {number} y the top of its row
   * @param {number} [width]
   */
  write(colour, text, x, y, width) {
    this.pen.fillStyle = this.colour(colour);
    this.pen.fillText(text, x, y + ROW / 2, width);
  }

  /**
   * Writes with a halo, so that the text can be read on any colours.
   * @param {string} text
   * @param {number} x
   * @param {number} y the top of its row
   */
  writeOver(text, x, y) {
    const { pen } = this;
    pen.strokeStyle = this.colour("panel");
    pen.lineWidth = 3;
    pen.lineJoin = "round";
    pen.strokeText(text, x, y + ROW / 2);
    pen.lineJoin = "miter";
    this.write("ink", text, x, y);
  }

  /** @param {string} text */
  measure(text) {
    return this.pen.measureText(text).width;
  }

  /**
   * The start of a text, as far as it fits in a width.
   * @param {string} text
   * @param {number} width
   */
  cut(text, width) {
    const letters = Math.floor(width / LETTER);
    if (text.length <= letters) return text;
    return letters < 4 ? "" : `${text.slice(0, letters - 1)}…`;
  }

  /**
   * Draws a function's frame, cut to the canvas.
   * @param {number} id
   * @param {number} left
   * @param {number} right
   * @param {number} y
   */
  frame(id, left, right, y) {
    this.fillFrame(id, left, right, y);
    this.labelFrame(id, left, right, y);
  }

  /** @type {Surface["frame"]} */
  fillFrame(id, left, right, y) {
    const { model } = this;
    const [x, width] = this.clip(left, right);
    this.fill(model.found()?.[id] === false ? "dimmed" : model.trace.functions[id].category, x, y, width, ROW - 1);
  }

  /** @type {Surface["frame"]} */
  labelFrame(id, left, right, y) {
    const { model } = this;
    const [x, width] = this.clip(left, right);
    if (id === model.state.func) this.outline("mark", x, y, width);
    if (width < 24) return;
    const name = shortenName(model.trace.functions[id], Math.floor((width - 6) / LETTER));
    this.write(model.found()?.[id] === false ? "dimmed-ink" : "frame-ink", name, x + 3, y, width - 6);
  }

  /**
   * The place and the width of a frame on the canvas, with a gap before the next.
   * @param {number} left
   * @param {number} right
   */
  clip(left, right) {
    const x = Math.max(left, 0);
    const length = Math.min(right, this.width) - x;
    return [x, length > 3 ? length - 1 : Math.max(length, 1)];
  }

  /**
   * @param {string} colour
   * @param {number} x
   * @param {number} y
   * @param {number} width
   */
  outline(colour, x, y, width) {
    if (width < 5) {
      this.fill(colour, x, y, Math.max(width, 2), ROW - 1);
      return;
    }
    this.pen.strokeStyle = this.colour(colour);
    this.pen.lineWidth = 2;
    this.pen.strokeRect(x + 1, y + 1, width - 2, ROW - 3);
  }

  /**
   * Scrolls a row into view, if it is not.
   * @param {number} y in the picture
   */
  reveal(y) {
    const { box } = this;
    // The timeline's ruler and a lane's heading cover the first rows.
    const isInView = y >= box.scrollTop + 3 * ROW && y + ROW <= box.scrollTop + box.clientHeight;
    if (!isInView) box.scrollTop = y - box.clientHeight / 2;
  }
}

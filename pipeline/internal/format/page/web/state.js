// The selection that all views share. It lives in the URL, so a reload, Back and a link all restore it.

/** @import { Clock, Trace } from "./data.js" */

/** @typedef {[number, number]} Span */

/**
 * @typedef {object} State
 * @property {string} view
 * @property {number[]} threads none stands for all
 * @property {Clock} clock
 * @property {Span | null} range
 * @property {Span | null} visible the part of the timeline that is in view
 * @property {string} lanes "open" or "closed" if all were made so, and else empty
 * @property {number[]} toggled the threads whose lanes are otherwise
 * @property {number[]} groups likewise, the processes
 * @property {number[]} deep the threads whose lanes show all levels
 * @property {number} top how far the lanes are scrolled
 * @property {number} func -1 for none
 * @property {number[]} zoom the nodes that the flame graph was zoomed to, in turn
 * @property {string} query
 * @property {string} sort one of SORTS
 * @property {boolean} reversed
 */

/** The columns of the table of functions. */
export const SORTS = ["name", "self", "self-share", "total", "total-share", "calls"];

/** A turn of the wheel after so many milliseconds is another gesture. */
const WHEEL_PAUSE = 400;

export class Store {
  /** @param {Trace} trace */
  constructor(trace) {
    this.trace = trace;
    this.state = this.readURL();
    /** @type {() => void} */
    this.onChange = () => {};
    this.pendingWrite = 0;
    this.isNewGesture = true;
    addEventListener("popstate", () => {
      clearTimeout(this.pendingWrite);
      this.pendingWrite = 0;
      this.isNewGesture = true;
      this.state = this.readURL();
      this.onChange();
    });
    this.listenForGestures();
  }

  /** A gesture is a key, a typed word, a click or double click, a drag, a pinch or a turn of the wheel. */
  listenForGestures() {
    let lastWheel = -Infinity;
    let wasTyping = false;
    /** @param {boolean} isNew */
    const note = (isNew, isTyping = false) => {
      this.isNewGesture ||= isNew;
      wasTyping = isTyping;
    };
    /** @param {KeyboardEvent} event */
    const noteKey = ({ key, target, repeat }) => {
      const isTyping = target instanceof HTMLInputElement && key !== "Enter" && key !== "Escape";
      note(isTyping ? !wasTyping : !repeat, isTyping);
    };
    /** @param {WheelEvent} event */
    const noteWheel = ({ timeStamp }) => {
      note(timeStamp - lastWheel > WHEEL_PAUSE);
      lastWheel = timeStamp;
    };
    const first = { capture: true, passive: true };
    addEventListener("keydown", noteKey, first);
    addEventListener("wheel", noteWheel, first);
    addEventListener(
      "mousedown",
      ({ detail, target }) => note(detail < 2 || !(target instanceof HTMLCanvasElement)),
      first,
    );
    addEventListener("touchstart", ({ touches }) => note(touches.length === 1), first);
    addEventListener("click", ({ detail }) => note(detail === 0), first);
    addEventListener("change", () => note(true), first);
  }

  /**
   * Makes a change. Back undoes all those of one gesture.
   * @param {Partial<State>} change
   */
  go(change) {
    const next = { ...this.state, ...change };
    if (this.isNewGesture && this.urlOf(next) !== this.urlOf(this.state)) {
      this.flush();
      history.pushState(null, "", this.urlOf(next));
      this.isNewGesture = false;
      this.state = next;
    } else {
      this.remember(change);
    }
    this.onChange();
  }

  /**
   * Makes a change that is no step for Back, and draws nothing. Browsers limit how often the URL may be written.
   * @param {Partial<State>} change
   */
  remember(change) {
    this.state = { ...this.state, ...change };
    this.pendingWrite ||= setTimeout(() => this.flush(), 150);
  }

  flush() {
    if (this.pendingWrite === 0) return;
    clearTimeout(this.pendingWrite);
    this.pendingWrite = 0;
    history.replaceState(null, "", this.urlOf(this.state));
  }

  /** @param {number[]} threads */
  chooseThreads(threads) {
    this.go({ threads, lanes: "", toggled: [], groups: [], deep: [], top: 0 });
  }

  /** @returns {State} */
  defaults() {
    return {
      view: this.trace.ordered ? "timeline" : "flame",
      threads: [],
      clock: this.trace.clocks[0],
      range: null,
      visible: null,
      lanes: "",
      toggled: [],
      groups: [],
      deep: [],
      top: 0,
      func: -1,
      zoom: [],
      query: "",
      sort: "self",
      reversed: false,
    };
  }

  /** @param {State} state */
  urlOf(state) {
    const defaults = new Map(Object.entries(this.defaults()));
    const fields = new URLSearchParams();
    for (const [name, value] of Object.entries(state)) {
      if (String(value) !== String(defaults.get(name)))
        fields.set(name, Array.isArray(value) ? value.join("_") : String(value));
    }
    return `#${fields}`;
  }

  /**
   * A link may have been edited, or made for another trace, so what does not fit is dropped.
   * @returns {State}
   */
  readURL() {
    const { trace } = this;
    const fields = new URLSearchParams(location.hash.slice(1));
    const defaults = this.defaults();
    const numbers = (/** @type {string} */ name) => fields.get(name)?.split("_").map(parseFloat) ?? [];
    const indexes = (/** @type {string} */ name, /** @type {number} */ count) =>
      [...new Set(numbers(name))].filter((n) => Number.isInteger(n) && n >= 0 && n < count);
    const span = (/** @type {string} */ name) => {
      const [from, to] = numbers(name);
      const fits = trace.ordered && from >= trace.start && from < to && to <= trace.end;
      return fits ? /** @type {Span} */ ([from, to]) : null;
    };
    return {
      view: ["timeline", "flame", "bottom-up"].find((view) => view === fields.get("view")) ?? defaults.view,
      threads: indexes("threads", trace.threads.length),
      clock: trace.clocks.find((clock) => clock === fields.get("clock")) ?? defaults.clock,
      range: span("range"),
      visible: span("visible"),
      lanes: ["open", "closed"].find((lanes) => lanes === fields.get("lanes")) ?? "",
      toggled: indexes("toggled", trace.threads.length),
      groups: indexes("groups", trace.processes.length),
      deep: indexes("deep", trace.threads.length),
      top: indexes("top", Infinity)[0] ?? 0,
      func: indexes("func", trace.functions.length)[0] ?? -1,
      zoom: indexes("zoom", trace.parents.length),
      query: fields.get("query") ?? "",
      sort: SORTS.find((sort) => sort === fields.get("sort")) ?? defaults.sort,
      reversed: fields.get("reversed") === "true",
    };
  }
}

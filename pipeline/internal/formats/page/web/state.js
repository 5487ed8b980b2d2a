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
 * @property {number} func -1 for none
 * @property {number[]} zoom the nodes that the flame graph was zoomed to, in turn
 * @property {string} query
 * @property {string} sort
 */

export class Store {
  /** @param {Trace} trace */
  constructor(trace) {
    this.trace = trace;
    this.state = this.readURL();
    /** @type {() => void} */
    this.onChange = () => {};
    this.pendingWrite = 0;
    addEventListener("popstate", () => {
      clearTimeout(this.pendingWrite);
      this.pendingWrite = 0;
      this.state = this.readURL();
      this.onChange();
    });
  }

  /**
   * Makes a change that Back undoes.
   * @param {Partial<State>} change
   */
  go(change) {
    this.flush();
    const before = this.url();
    this.state = { ...this.state, ...change };
    if (this.url() !== before) history.pushState(null, "", this.url());
    this.onChange();
  }

  /**
   * Makes one of a run of small changes. Browsers limit how often the URL may be written.
   * @param {Partial<State>} change
   */
  adjust(change) {
    this.state = { ...this.state, ...change };
    this.pendingWrite ||= setTimeout(() => this.flush(), 150);
    this.onChange();
  }

  flush() {
    if (this.pendingWrite === 0) return;
    clearTimeout(this.pendingWrite);
    this.pendingWrite = 0;
    history.replaceState(null, "", this.url());
  }

  /** @returns {State} */
  defaults() {
    const view = this.trace.ordered ? "timeline" : "flame";
    const clock = this.trace.clocks[0];
    return { view, threads: [], clock, range: null, visible: null, func: -1, zoom: [], query: "", sort: "self" };
  }

  url() {
    const defaults = new Map(Object.entries(this.defaults()));
    const fields = new URLSearchParams();
    for (const [name, value] of Object.entries(this.state)) {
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
      func: indexes("func", trace.functions.length)[0] ?? -1,
      zoom: indexes("zoom", trace.parents.length),
      query: fields.get("query") ?? "",
      sort: ["total", "calls", "name"].find((sort) => sort === fields.get("sort")) ?? defaults.sort,
    };
  }
}

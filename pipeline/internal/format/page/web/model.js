// All that the views draw from. Each part is worked out when it is first needed, and kept while its inputs hold.

import { functionFigures } from "./figures.js";
import { Store } from "./state.js";
import { sumNodes } from "./sums.js";
import { buildTree } from "./tree.js";
import { formatShare, formatTimeInWords, nameOf } from "./format.js";

/** @import { Trace } from "./data.js" */

/**
 * @template T
 * @param {() => string} keyOf
 * @param {() => T} work
 * @returns {() => T} which does the work again only when the key has changed
 */
export function cached(keyOf, work) {
  /** @type {{key: string, value: T} | null} */
  let last = null;
  return () => {
    const key = keyOf();
    if (last?.key !== key) last = { key, value: work() };
    return last.value;
  };
}

export class Model extends Store {
  /** @param {Trace} trace */
  constructor(trace) {
    super(trace);
    const scope = () => this.scope();
    this.sums = cached(scope, () => sumNodes(trace, this.state));
    this.tree = cached(scope, () => buildTree(trace, this.sums()));
    this.figures = cached(scope, () => functionFigures(trace, this.state, this.sums()));
    const names = trace.functions.map((func) => nameOf(func).toLowerCase());
    /** By function, whether the search finds it; null if there is no search. */
    this.found = cached(
      () => this.state.query,
      () => {
        const query = this.state.query.trim().toLowerCase();
        return query === "" ? null : names.map((name) => name.includes(query));
      },
    );
  }

  /** A key for what the figures cover. */
  scope() {
    return `${this.state.threads}/${this.state.clock}/${this.state.range}`;
  }

  /**
   * Whether a function is marked: by the search if there is one, and else as the selected one.
   * @param {number} func
   */
  isMarked(func) {
    return this.found()?.[func] ?? (func >= 0 && func === this.state.func);
  }

  /**
   * The mark for a count of a function's calls: "~" if that is an estimate.
   * @param {number} func
   */
  aboutCalls(func) {
    return this.sums().fromSamples || this.trace.functions[func].inlined ? "~" : "";
  }

  /** The mark for a time or a share of the selection: "~" if that is an estimate. */
  about() {
    return this.sums().fromSamples || this.sums().interpolated ? "~" : "";
  }

  /**
   * A part of the selection's time, with its share.
   * @param {number} time
   */
  spell(time, about = this.about()) {
    return `${about}${formatTimeInWords(time, this.trace.unit)} (${about}${formatShare(time, this.sums().time)})`;
  }

  /**
   * The time of some threads, selected or not, in the range and on the clock that are.
   * @param {number[]} threads
   */
  spellThreads(threads) {
    const { total, estimated } = this.sums();
    const time = threads.reduce((sum, index) => sum + total[this.trace.threads[index].root], 0);
    return (threads.some((index) => estimated.has(index)) ? "~" : "") + formatTimeInWords(time, this.trace.unit);
  }
}

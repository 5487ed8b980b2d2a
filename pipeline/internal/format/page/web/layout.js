// Which lanes the timeline has, and where. Cores come first, and then the threads, grouped by process.

import { ROW } from "./surface.js";

/** @import { Trace } from "./data.js" */
/** @import { Model } from "./model.js" */
/** @import { State } from "./state.js" */

/**
 * @typedef {object} Lane
 * @property {"core" | "process" | "thread"} kind
 * @property {number} index among those of its kind
 * @property {number[]} threads that its strip shows
 * @property {boolean} isOpen
 * @property {boolean} isInGroup
 * @property {number} rows of frames
 * @property {number} hiddenRows
 * @property {number} top
 * @property {number} bottom
 */

export const RULER = 24;
/** Above a lane's frames are its name and its strip. A closed lane has only those. */
export const HEADING = 16;
/** The most rows of a lane among others, until all are asked for. */
const FOLDED_ROWS = 10;
/** With more threads than these, at first all lanes but the busiest are closed, then that too, and then processes. */
const MOST_OPEN_LANES = 8;
const MOST_LANES_BY_AN_OPEN_ONE = 24;
const MOST_LISTED_LANES = 48;

/**
 * @param {Trace} trace
 * @param {number[]} threads
 * @returns {Map<number, number[]>} by process
 */
export function groupThreads(trace, threads) {
  const groups = new Map();
  for (const index of threads) {
    const { process } = trace.threads[index];
    if (!groups.has(process)) groups.set(process, []);
    groups.get(process).push(index);
  }
  return groups;
}

/**
 * @param {Model} model
 * @returns {Lane[]}
 */
export function layOut(model) {
  const { trace, state } = model;
  const { threads } = model.sums();
  /** @type {Lane[]} */
  const lanes = [];
  const add = (/** @type {Pick<Lane, "kind" | "index"> & Partial<Lane>} */ facts) => {
    const top = lanes.at(-1)?.bottom ?? RULER;
    const lane = {
      threads: [],
      isOpen: true,
      isInGroup: false,
      rows: 0,
      hiddenRows: 0,
      top,
      bottom: top + HEADING,
      ...facts,
    };
    if (lane.rows > 0) lane.bottom += (lane.rows + Math.sign(lane.hiddenRows)) * ROW + 4;
    lanes.push(lane);
  };
  const opens = (/** @type {number} */ index) => {
    if (state.lanes) return state.lanes === "open";
    return threads.length <= (index === threads[0] ? MOST_LANES_BY_AN_OPEN_ONE : MOST_OPEN_LANES);
  };
  const opensGroups = state.lanes === "open" || threads.length <= MOST_LISTED_LANES;
  for (let index = 1; index <= trace.cores; index++) add({ kind: "core", index, rows: 1 });
  const groups = groupThreads(trace, threads);
  for (const [process, members] of groups) {
    const isInGroup = members.length > 1 && groups.size > 1;
    const isListed = opensGroups !== state.groups.includes(process);
    if (isInGroup) add({ kind: "process", index: process, threads: members, isOpen: isListed });
    if (isInGroup && !isListed) continue;
    for (const index of members) {
      const { deepest } = trace.threads[index];
      const isOpen = opens(index) !== state.toggled.includes(index);
      const isFolded = state.threads.length === 0 && threads.length > 1 && !state.deep.includes(index);
      const rows = isFolded ? Math.min(deepest, FOLDED_ROWS) : deepest;
      add({
        kind: "thread",
        index,
        threads: [index],
        isOpen,
        isInGroup,
        rows: isOpen ? rows : 0,
        hiddenRows: isOpen ? deepest - rows : 0,
      });
    }
  }
  return lanes;
}

/**
 * @param {Lane} lane
 * @param {number} row from 1
 */
export function rowTop(lane, row) {
  return lane.top + HEADING + (row - 1) * ROW;
}

/**
 * The change that opens a lane, or closes it.
 * @param {State} state
 * @param {Lane} lane
 * @returns {Partial<State>}
 */
export function toggling(state, { kind, index }) {
  const flipped = (/** @type {number[]} */ list) =>
    list.includes(index) ? list.filter((other) => other !== index) : [...list, index];
  if (kind === "process") return { groups: flipped(state.groups) };
  return kind === "thread"
    ? { toggled: flipped(state.toggled), deep: state.deep.filter((other) => other !== index) }
    : {};
}

/**
 * Whether there are so many threads that the timeline should take more of the window.
 * @param {Model} model
 */
export function isCrowded(model) {
  return model.sums().threads.length > MOST_OPEN_LANES;
}

// Numbers and names as people read them.

/** @import { Func } from "./data.js" */

const wholeNumbers = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

/** @param {number} n */
export function formatNumber(n) {
  return wholeNumbers.format(n);
}

/**
 * @param {number} n
 * @param {string} noun
 */
export function formatCount(n, noun) {
  return `${formatNumber(n)} ${noun}${n === 1 ? "" : "s"}`;
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function formatShare(part, whole) {
  return `${(whole > 0 ? (100 * part) / whole : 0).toFixed(1)}%`;
}

/** @type {Record<string, number>} */
const nanosecondsIn = { microseconds: 1000, nanoseconds: 1 };
/** @type {[string, number][]} */
const timeUnits = [
  ["s", 1e9],
  ["ms", 1e6],
  ["µs", 1e3],
  ["ns", 1],
];
/** @type {[string, number][]} */
const countUnits = [
  ["G", 1e9],
  ["M", 1e6],
  ["k", 1e3],
  ["", 1],
];

/**
 * A length of time for a column. Counted units are left to its heading.
 * @param {number} time
 * @param {string} unit
 */
export function formatTime(time, unit) {
  if (!(unit in nanosecondsIn)) return formatNumber(time);
  if (time === 0) return "0";
  const nanoseconds = time * nanosecondsIn[unit];
  const [name, size] = timeUnits.find(([, size]) => nanoseconds >= size) ?? timeUnits[3];
  const scaled = nanoseconds / size;
  return `${scaled >= 100 ? formatNumber(scaled) : Number(scaled.toPrecision(3))} ${name}`;
}

/**
 * @param {number} time
 * @param {string} unit
 */
export function formatTimeInWords(time, unit) {
  return unit in nanosecondsIn ? formatTime(time, unit) : formatCount(Math.round(time), unit.slice(0, -1));
}

/**
 * A moment, with the digits that tell it from those a step away.
 * @param {number} time
 * @param {number} step
 * @param {string} unit
 */
export function formatMoment(time, step, unit) {
  if (time === 0) return "0";
  const scale = nanosecondsIn[unit] ?? 1;
  const units = unit in nanosecondsIn ? timeUnits : countUnits;
  const [name, size] = units.find(([, size]) => Math.max(time, step) * scale >= size) ?? units[3];
  const digits = Math.max(0, Math.ceil(Math.log10(size / (step * scale)) - 1e-9));
  return `${((time * scale) / size).toFixed(Math.min(digits, 9))} ${name}`.trim();
}

/**
 * A moment of a call, to the tick where ticks are counted.
 * @param {number} time
 * @param {number} length of the call
 * @param {string} unit
 */
export function formatStart(time, length, unit) {
  return unit in nanosecondsIn ? formatMoment(time, Math.max(length / 10, 1), unit) : formatNumber(time);
}

/**
 * The most of a name that fits in a number of letters. Its arguments go first, those of templates too. Then go its
 * package, its class, and what tells it from its namesakes.
 * @param {Func} func
 * @param {number} letters
 */
export function shortenName(func, letters) {
  const { own, place = "" } = func;
  const [scope, owner] = func.plain ?? [func.scope, func.owner];
  const initials = scope.replace(/(\w)\w*(\.|::|\/)/g, "$1$2");
  const placed = [scope + owner + own, initials + owner + own, owner + own, own].map((name) => name + place);
  const fitting = [nameOf(func), ...placed, own].find((name) => name.length <= letters);
  if (fitting !== undefined) return fitting;
  return letters < 4 ? "" : `…${own.slice(1 - letters)}`;
}

/** @param {Func} func */
export function nameOf({ result = "", scope, owner, own, rest, place = "" }) {
  return result + scope + owner + own + rest + place;
}

/**
 * The parts of a name as a table shows them. Its row has the whole name for a title.
 * @param {Func} func
 */
export function shownParts(func) {
  const [scope, owner] = func.plain ?? [func.scope, func.owner];
  return {
    scope,
    owner,
    own: func.own,
    rest: func.rest,
    place: (func.place ?? "") + (func.inlined ? " (inlined)" : ""),
  };
}

// The page of a change, from what change.go has written.

import { byId, element, showStatus, typedById } from "./dom.js";
import { formatCount, formatNumber, formatTime, nameOf, shortenName } from "./format.js";

/** @import { Func } from "./data.js" */

/** @typedef {{old: number[], new: number[], why?: string}} Sides each has calls, exclusive time and inclusive time */
/** @typedef {Sides & {parent: number, func: number, width: number}} ChangedNode */

/**
 * @typedef {object} Comparison
 * @property {string} unit
 * @property {number} tickLength
 * @property {Func[]} functions
 * @property {Sides[]} rows by function
 * @property {ChangedNode[]} nodes depth first
 * @property {{node: number, depth: number, delta: number, why: string}[]} causes
 */

const [CALLS, EXCLUSIVE, INCLUSIVE] = [0, 1, 2];
const ROW_HEIGHT = 22;
const MOST_ROWS = 500;

/** @type {Comparison} */
const comparison = JSON.parse(byId("data").textContent ?? "");
const hasCalls = comparison.unit !== "samples";

/**
 * @param {number} value
 * @param {number} measure
 */
function spell(value, measure) {
  return measure === CALLS ? formatNumber(value) : formatTime(value * comparison.tickLength, comparison.unit);
}

/**
 * @param {number} delta
 * @param {number} measure
 */
function spellChange(delta, measure) {
  return delta === 0 ? "0" : (delta > 0 ? "+" : "−") + spell(Math.abs(delta), measure);
}

/**
 * The class of a frame, and a mark that says the same without colour.
 * @param {Sides} sides
 */
function lookOf(sides) {
  if (sides.why === "new") return ["new", "+ "];
  if (sides.why === "gone") return ["gone", "× "];
  const growth = (100 * (sides.new[INCLUSIVE] - sides.old[INCLUSIVE])) / Math.max(sides.old[INCLUSIVE], 1);
  if (growth === 0) return ["same", ""];
  const size = Math.abs(growth);
  const percent = size < 0.1 ? "<0.1" : size.toFixed(size < 10 ? 1 : 0);
  return [(growth > 0 ? "grew" : "shrank") + (size > 10 ? " strong" : ""), `${growth > 0 ? "▲" : "▼"}${percent}% `];
}

/** @param {ChangedNode} node */
function nodeName(node) {
  return node.func < 0 ? "All threads" : nameOf(comparison.functions[node.func]);
}

/** @param {ChangedNode} node */
function describe(node) {
  /** @param {number} measure */
  const fromTo = (measure) => `${spell(node.old[measure], measure)} → ${spell(node.new[measure], measure)}`;
  const parts = [`${fromTo(INCLUSIVE)} (${spellChange(node.new[INCLUSIVE] - node.old[INCLUSIVE], INCLUSIVE)})`];
  if (hasCalls && node.func >= 0) parts.push(`calls ${fromTo(CALLS)}`);
  if (node.why) parts.push(node.why);
  return `${parts.join("; ")}: ${nodeName(node)}`;
}

/**
 * The rows of the nodes that lead to one, and then its own.
 * @param {number} row
 */
function pathTo(row) {
  const path = [];
  for (let at = row; at >= 0; at = comparison.nodes[at].parent) path.push(at);
  return path.reverse();
}

/**
 * @param {number} row
 * @param {{depth: number, left: number, width: number}} place in rows, and in shares of the graph's width
 */
function frameOf(row, { depth, left, width }) {
  const node = comparison.nodes[row];
  const [look, mark] = lookOf(node);
  const letters = Math.floor((width * byId("frames").clientWidth) / 7) - mark.length;
  const name = node.func < 0 ? nodeName(node) : shortenName(comparison.functions[node.func], letters);
  const frame = element("button", `frame ${look}`, mark + name);
  Object.assign(frame.style, { top: `${depth * ROW_HEIGHT}px`, left: `${100 * left}%`, width: `${100 * width}%` });
  frame.dataset.row = String(row);
  frame.ariaLabel = describe(node);
  frame.addEventListener("click", () => zoomTo(row)?.focus({ preventScroll: true }));
  for (const event of ["pointerenter", "focus"]) frame.addEventListener(event, () => showStatus(describe(node)));
  return frame;
}

let zoomed = 0;

/**
 * Draws a node across the whole graph, and returns its frame.
 * @param {number} top
 */
function zoomTo(top) {
  const { nodes } = comparison;
  const narrowest = 2 / byId("frames").clientWidth;
  const frames = pathTo(top).map((row, depth) => frameOf(row, { depth, left: 0, width: 1 }));
  const chosen = frames.at(-1);
  /** By row, where the next callee of a frame goes. */
  const next = new Map([[top, { depth: frames.length, left: 0 }]]);
  let deepest = frames.length;
  for (let row = top + 1; row < nodes.length && nodes[row].parent >= top; row++) {
    const place = next.get(nodes[row].parent);
    const width = nodes[row].width / nodes[top].width;
    if (!place || !(width >= narrowest)) continue;
    frames.push(frameOf(row, { ...place, width }));
    next.set(row, { depth: place.depth + 1, left: place.left });
    deepest = Math.max(deepest, place.depth + 1);
    place.left += width;
  }
  zoomed = top;
  byId("frames").replaceChildren(...frames);
  byId("frames").style.height = `${deepest * ROW_HEIGHT}px`;
  // Start-up code is a long column of calls, and what matters comes below it.
  const column = frames.filter((frame) => parseFloat(frame.style.width) > 90).length;
  byId("change-graph").scrollTop = (column - 4) * ROW_HEIGHT;
  showStatus(describe(nodes[top]));
  return chosen;
}

function drawCauses() {
  byId("causes-view").hidden = comparison.causes.length === 0;
  for (const { node, depth, delta, why } of comparison.causes) {
    const path = pathTo(node).slice(1);
    const names = path
      .slice(-Math.min(depth, 4))
      .map((row) => shortenName(comparison.functions[comparison.nodes[row].func], 60));
    const text = `${why && `, ${why}`}: ${path.length > names.length ? "… > " : ""}${names.join(" > ")}`;
    const button = element("button", "", element("b", "", spellChange(delta, INCLUSIVE)), text);
    button.addEventListener("click", () => zoomTo(node)?.focus());
    byId("causes").append(element("li", "", button));
  }
}

/** @typedef {{title: string, valueOf(sides: Sides): number, textOf(sides: Sides): string}} Figure */

/**
 * @param {string} title
 * @param {number} measure
 * @returns {Figure[]}
 */
function figuresOf(title, measure) {
  /** @param {Sides} sides */
  const delta = (sides) => sides.new[measure] - sides.old[measure];
  return [
    { title: `${title} before`, valueOf: (s) => s.old[measure], textOf: (s) => spell(s.old[measure], measure) },
    { title: "now", valueOf: (s) => s.new[measure], textOf: (s) => spell(s.new[measure], measure) },
    { title: "change", valueOf: (s) => Math.abs(delta(s)), textOf: (s) => spellChange(delta(s), measure) },
  ];
}

const figures = [
  ...figuresOf("Exclusive", EXCLUSIVE),
  ...figuresOf("Inclusive", INCLUSIVE),
  ...(hasCalls ? figuresOf("Calls", CALLS) : []),
];
const order = { figure: figures[2], sign: -1 };
const table = typedById("both-sides", HTMLTableElement);
const search = typedById("search", HTMLInputElement);

const headings = figures.map((figure) => {
  const button = element("button", "", figure.title);
  button.addEventListener("click", () => {
    Object.assign(order, { figure, sign: order.figure === figure ? -order.sign : -1 });
    drawRows();
  });
  return element("th", "number", button);
});

function drawRows() {
  const { functions, rows } = comparison;
  const query = search.value.trim().toLowerCase();
  const found = [...rows.keys()].filter((func) => nameOf(functions[func]).toLowerCase().includes(query));
  found.sort((a, b) => order.sign * (order.figure.valueOf(rows[a]) - order.figure.valueOf(rows[b])));
  const lines = found.slice(0, MOST_ROWS).map((func) => {
    const cells = figures.map((figure) => element("td", "number", figure.textOf(rows[func])));
    return element(
      "tr",
      "",
      element("td", "", nameOf(functions[func])),
      ...cells,
      element("td", "", rows[func].why ?? ""),
    );
  });
  table.tBodies[0].replaceChildren(...lines);
  const direction = order.sign < 0 ? "descending" : "ascending";
  headings.forEach((heading, i) => (heading.ariaSort = figures[i] === order.figure ? direction : null));
  const more = found.length > MOST_ROWS ? `The first ${MOST_ROWS} of ` : "";
  byId("rows-note").textContent = `${more}${formatCount(found.length, "function")}, in ${comparison.unit}.`;
}

table.tHead?.append(element("tr", "", element("th", "", "Function"), ...headings, element("th", "", "Why")));
search.addEventListener("input", drawRows);
window.addEventListener("resize", () => zoomTo(zoomed));
drawCauses();
zoomTo(0);
drawRows();
document.body.dataset.ready = "true";

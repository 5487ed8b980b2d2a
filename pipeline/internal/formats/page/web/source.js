// The selected function's source, with the cost of each line.

import { byId, element } from "./dom.js";
import { formatNumber, formatTime } from "./format.js";
import { numberCell, shareCell } from "./grid.js";

/** @import { SourceFile, Trace } from "./data.js" */
/** @import { Model } from "./model.js" */

/** How many lines are shown around each that ran. source.go stores as many. */
const CONTEXT = 4;

/** @param {Model} model */
export function drawSource({ trace, state }) {
  const { lines } = trace;
  /** @type {Map<number, Map<number, number>>} the function's rows, by file and line */
  const files = new Map();
  let time = 0;
  lines.func.forEach((func, row) => {
    if (func !== state.func) return;
    files.set(lines.file[row], (files.get(lines.file[row]) ?? new Map()).set(lines.line[row], row));
    time += lines.time[row];
  });
  byId("source-view").hidden = files.size === 0;
  const isNarrowed = state.range || state.threads.length > 0 || (state.clock === "wall" && trace.clocks.length > 1);
  byId("source-note").textContent =
    "Shares are of the function's own time." +
    (isNarrowed ? " Lines are summed over the whole trace and all threads, in thread time." : "");
  const head = element(
    "tr",
    "",
    element("th", "number", "Exclusive"),
    element("th", "share", "%"),
    element("th", "number wide", "Count"),
    element("th", "number", "Line"),
    element("th", "", ""),
  );
  const body = element("tbody", "");
  for (const [file, rows] of files) body.append(...fileRows(trace, trace.sources[file], rows, time));
  byId("source").replaceChildren(element("thead", "", head), body);
  const hottest = body.querySelector(`[data-row="${lines.func.indexOf(state.func)}"]`);
  if (hottest instanceof HTMLElement)
    byId("source-box").scrollTop = hottest.offsetTop - byId("source-box").clientHeight / 2;
}

/**
 * @param {Trace} trace
 * @param {SourceFile} file
 * @param {Map<number, number>} rows of trace.lines, by line
 * @param {number} time of the function
 */
function fileRows(trace, file, rows, time) {
  const wideRow = (/** @type {string} */ className, /** @type {string} */ text) =>
    element("tr", "", Object.assign(element("td", className, text), { colSpan: 5 }));
  const shown = new Set(rows.keys());
  for (const line of rows.keys()) {
    for (let near = line - CONTEXT; near <= line + CONTEXT; near++) if (near in file.text) shown.add(near);
  }
  const made = [wideRow("file", file.note ? `${file.path}: ${file.note}` : file.path)];
  for (const line of [...shown].sort((a, b) => a - b)) {
    if (made.length > 1 && !shown.has(line - 1)) made.push(wideRow("line", "⋯"));
    const row = rows.get(line);
    const costs =
      row === undefined
        ? [element("td", ""), element("td", ""), element("td", "wide")]
        : [
            numberCell(formatTime(trace.lines.time[row], trace.unit), trace.lines.time[row], "number"),
            shareCell(trace.lines.time[row], time),
            numberCell(formatNumber(trace.lines.count[row]), trace.lines.count[row], "number wide"),
          ];
    const text = element(
      "tr",
      "",
      ...costs,
      element("td", "number line", String(line)),
      element("td", "text", file.text[line] ?? ""),
    );
    text.dataset.row = String(row);
    made.push(text);
  }
  return made;
}

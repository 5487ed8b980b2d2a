// The selected function's source, with the cost of each line.

import { byId, element } from "./dom.js";
import { hasText } from "./folder.js";
import { formatNumber, formatShare, formatTime } from "./format.js";
import { numberCell, shareCell } from "./grid.js";

/** @import { SourceFile, Trace } from "./data.js" */
/** @import { Folder } from "./folder.js" */
/** @import { Model } from "./model.js" */

/** How many lines are shown around each that ran. source.go stores as many. */
const CONTEXT = 4;

/**
 * @param {Model} model
 * @param {Folder} folder
 */
export function drawSource({ trace, state }, folder) {
  const { lines } = trace;
  /** @type {Map<number, Map<number, number>>} the function's rows, by file and line */
  const files = new Map();
  // Some of a function's own time may be in no line.
  const time = trace.costs.self.reduce((sum, self, row) => sum + (trace.costs.func[row] === state.func ? self : 0), 0);
  lines.func.forEach((func, row) => {
    if (func !== state.func) return;
    files.set(lines.file[row], (files.get(lines.file[row]) ?? new Map()).set(lines.line[row], row));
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
    element("th", "number", "Count"),
    element("th", "number", "Line"),
    element("th", "", ""),
  );
  const table = byId("source");
  table.replaceChildren(element("thead", "", head));
  for (const [file, rows] of files) {
    const source = folder.withText(trace.sources[file], Math.max(...rows.keys()));
    table.append(element("tbody", "", ...fileRows(trace, source, rows, time)));
  }
  byId("source-choice").hidden = [...files.keys()].every((file) => hasText(trace.sources[file]));
  const hottest = lines.func.indexOf(state.func);
  const row = table.querySelector(`[data-row="${hottest}"]`);
  byId("hottest").hidden = state.func < 0;
  byId("hottest").toggleAttribute("disabled", hottest < 0);
  byId("hottest").textContent = "No source lines";
  if (!(row instanceof HTMLElement)) return;
  const place = `${trace.sources[lines.file[hottest]].path}:${lines.line[hottest]}`;
  byId("hottest").textContent =
    `Hottest line: ${place}, ${formatShare(lines.time[hottest], time)}${isNarrowed ? " over the whole trace" : ""}`;
  row.className = "hottest";
  byId("source-box").scrollTop = row.offsetTop - byId("source-box").clientHeight / 2;
}

/** Scrolls the window as little as brings the hottest line into view. */
export function revealHottestLine() {
  byId("source").querySelector(".hottest")?.scrollIntoView({ block: "nearest" });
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
        ? [element("td", ""), element("td", ""), element("td", "")]
        : [
            numberCell(formatTime(trace.lines.time[row], trace.unit), trace.lines.time[row], "number"),
            shareCell(trace.lines.time[row], time),
            numberCell(formatNumber(trace.lines.count[row]), trace.lines.count[row], "number"),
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

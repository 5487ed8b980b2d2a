// The facts and controls around the views. They describe the selection, not the whole trace.

import { byId, element, moveByArrows, typedById } from "./dom.js";
import { formatCount, formatMoment, formatNumber, formatShare, formatTimeInWords } from "./format.js";

/** @import { Category, Clock } from "./data.js" */
/** @import { Model } from "./model.js" */

const BARS = 8;
/** @type {[Category, string][]} */
const CATEGORIES = [
  ["app", "App"],
  ["framework", "Framework"],
  ["library", "Libraries"],
  ["kernel", "Kernel"],
  ["interrupt", "Interrupt handlers"],
];

/** @param {Model} model */
export function setUpHeader(model) {
  const { trace } = model;
  byId("partial").hidden = !trace.partial;
  byId("partial").textContent = `This trace is partial: ${trace.partial}.`;
  const [heading, list] = byId("warnings").children;
  byId("warnings").hidden = trace.warnings.length === 0;
  heading.textContent = formatCount(trace.warnings.length, "warning");
  list.append(...trace.warnings.map((warning) => element("li", "", warning)));

  const thread = typedById("thread", HTMLSelectElement);
  thread.add(new Option(`All ${formatCount(trace.threads.length, "thread")}`, "all"));
  trace.threads.forEach(({ name }, index) => thread.add(new Option(name, String(index))));
  thread.add(Object.assign(new Option("Several threads", "several"), { hidden: true }));
  thread.hidden = trace.threads.length === 1;
  thread.addEventListener("change", () => model.go({ threads: thread.value === "all" ? [] : [Number(thread.value)] }));

  const clock = typedById("clock", HTMLSelectElement);
  clock.hidden = trace.clocks.length === 1;
  clock.addEventListener("change", () => model.go({ clock: /** @type {Clock} */ (clock.value) }));
  byId("range").addEventListener("click", () => model.go({ range: null }));
  byId("threads").hidden = trace.threads.length === 1;
  moveByArrows(byId("threads"));
}

/** @param {Model} model */
export function drawHeader(model) {
  const { trace, state } = model;
  const several = state.threads.length > 1 ? "several" : "all";
  typedById("thread", HTMLSelectElement).value = state.threads.length === 1 ? String(state.threads[0]) : several;
  typedById("clock", HTMLSelectElement).value = state.clock;
  byId("range").hidden = !state.range;
  if (state.range) {
    const [from, to] = state.range;
    const spell = (/** @type {number} */ time) => formatMoment(time, Math.max((to - from) / 100, 1), trace.unit);
    byId("range").textContent = `${spell(from)} to ${spell(to)}  ✕`;
    byId("range").title = "Clear the range";
  }
  byId("approximate").hidden = !model.isApproximate();
  byId("approximate").textContent =
    "The figures for this range are approximate, as " +
    (model.sums().fromSamples
      ? "short calls in it were merged. For exact ones, convert again with --from and --to."
      : "it ends between two events of a thread that ran for only part of that time.");
  drawSummary(model);
  drawThreadBars(model);
  drawLegend(model);
}

/** @param {Model} model */
function drawSummary(model) {
  const { trace, state } = model;
  const sums = model.sums();
  const about = model.isApproximate() ? "~" : "";
  const [from, to] = state.range ?? [trace.start, trace.end];
  const clock = state.clock === "wall" ? "Wall time in calls" : "Thread time in calls";
  const calls = model.figures().reduce((sum, figure) => sum + figure.calls, 0);
  const facts = [
    [trace.ordered ? clock : "Sampled", about + formatTimeInWords(sums.time, trace.unit)],
    [state.range ? "Range" : "Length", trace.ordered ? formatTimeInWords(to - from, trace.unit) : ""],
    ["Calls", trace.ordered ? (sums.fromSamples ? "~" : "") + formatNumber(calls) : ""],
    ["Functions", formatNumber(model.figures().length)],
    ["Threads", formatNumber(sums.threads.length)],
    ["Recorded", trace.date],
  ];
  byId("summary").replaceChildren(
    ...facts
      .filter(([, value]) => value)
      .map(([name, value]) => element("div", "", element("dt", "", name), element("dd", "", value))),
  );
}

/** @param {Model} model */
function drawThreadBars(model) {
  const { trace, state } = model;
  const times = trace.threads.map(({ root }) => model.sums().total[root]);
  const whole = times.reduce((sum, time) => sum + time, 0);
  const busiest = [...times.keys()].sort((a, b) => times[b] - times[a]).slice(0, BARS);
  const focused = [...byId("threads").children].indexOf(document.activeElement ?? document.body);
  const bars = busiest.map((index, place) => {
    const share = formatShare(times[index], whole);
    const isChosen = state.threads.includes(index);
    const bar = element("button", "", element("span", "", trace.threads[index].name), element("span", "", share));
    bar.style.setProperty("--share", share);
    bar.title = `${trace.threads[index].name}: its share of all threads. Shift-click to choose several.`;
    bar.ariaPressed = String(isChosen);
    bar.tabIndex = place === Math.max(focused, 0) ? 0 : -1;
    bar.addEventListener("click", (event) => {
      const keepsOthers = event.shiftKey || event.ctrlKey || event.metaKey;
      const others = keepsOthers ? state.threads.filter((other) => other !== index) : [];
      const leaves = isChosen && (keepsOthers || state.threads.length === 1);
      model.go({ threads: leaves ? others : [...others, index] });
    });
    return bar;
  });
  byId("threads").replaceChildren(...bars);
  bars[focused]?.focus();
}

/** @param {Model} model */
function drawLegend(model) {
  /** @type {Map<Category, number>} */
  const times = new Map();
  for (const { func, self } of model.figures()) {
    const { category } = model.trace.functions[func];
    times.set(category, (times.get(category) ?? 0) + self);
  }
  byId("legend").replaceChildren(
    ...CATEGORIES.filter(([category]) => times.has(category)).map(([category, name]) =>
      element("li", `swatch ${category}`, `${name} ${formatShare(times.get(category) ?? 0, model.sums().time)}`),
    ),
  );
}

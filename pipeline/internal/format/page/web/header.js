// The facts and controls around the views. They describe the selection, not the whole trace.

import { byId, element, moveByArrows, typedById } from "./dom.js";
import { groupThreads } from "./layout.js";
import { formatCount, formatMoment, formatNumber, formatShare, formatTimeInWords } from "./format.js";

/** @import { Clock } from "./data.js" */
/** @import { Model } from "./model.js" */

const BARS = 8;

/** @param {Model} model */
export function setUpHeader(model) {
  const { trace } = model;
  byId("partial").hidden = trace.ending.length === 0;
  byId("partial").append(...trace.ending.map((sentence) => element("div", "", `${sentence}.`)));
  const [heading, list] = byId("warnings").children;
  byId("warnings").hidden = trace.warnings.length === 0;
  heading.textContent = formatCount(trace.warnings.length, "warning");
  list.append(...trace.warnings.map((warning) => element("li", "", warning)));

  const thread = typedById("thread", HTMLSelectElement);
  thread.add(new Option(`All ${formatCount(trace.threads.length, "thread")}`, "all"));
  const groups = groupThreads(trace, [...trace.threads.keys()]);
  for (const [process, members] of groups) {
    const options = members.map((index) => new Option("", String(index)));
    const group = Object.assign(element("optgroup", "", ...options), { label: trace.processes[process] });
    thread.append(...(members.length > 1 && groups.size > 1 ? [group] : options));
  }
  thread.add(Object.assign(new Option("Several threads", "several"), { hidden: true }));
  thread.hidden = trace.threads.length === 1;
  thread.addEventListener("change", () => model.chooseThreads(thread.value === "all" ? [] : [Number(thread.value)]));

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
  for (const option of typedById("thread", HTMLSelectElement).options) {
    const index = Number(option.value);
    if (index in trace.threads) option.text = `${trace.threads[index].name}: ${model.spellThreads([index])}`;
  }
  typedById("clock", HTMLSelectElement).value = state.clock;
  byId("range").hidden = !state.range;
  if (state.range) {
    const [from, to] = state.range;
    const spell = (/** @type {number} */ time) => formatMoment(time, Math.max((to - from) / 100, 1), trace.unit);
    byId("range").textContent = `${spell(from)} to ${spell(to)}  ✕`;
    byId("range").title = "Clear the range";
  }
  byId("approximate").hidden = !model.about();
  byId("approximate").textContent =
    "The figures for this range are estimates (~), as " +
    (model.sums().fromSamples
      ? "short calls in it were merged. For exact ones, convert again with --from and --to."
      : "it ends between two events of a thread that ran for only part of that time.");
  drawSummary(model);
  drawThreadBars(model);
}

/** @param {Model} model */
function drawSummary(model) {
  const { trace, state } = model;
  const sums = model.sums();
  const about = model.about();
  const [from, to] = state.range ?? [trace.start, trace.end];
  const clock = state.clock === "wall" ? "Wall time in calls" : "Thread time in calls";
  const calls = model.figures().reduce((sum, figure) => sum + figure.calls, 0);
  const isEstimate = model.figures().some(({ func }) => model.aboutCalls(func));
  const facts = [
    [trace.ordered ? clock : "Sampled", about + formatTimeInWords(sums.time, trace.unit)],
    [state.range ? "Range" : "Length", trace.ordered ? formatTimeInWords(to - from, trace.unit) : ""],
    ["Load over the whole run", trace.load ? `${trace.load.toFixed(1)}%` : ""],
    ["Calls", trace.ordered ? (isEstimate ? "~" : "") + formatNumber(calls) : ""],
    ["Functions", (sums.fromSamples ? "~" : "") + formatNumber(model.figures().length)],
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
  const about = model.sums().estimated.size > 0 ? "~" : "";
  const bars = busiest.map((index, place) => {
    const share = formatShare(times[index], whole);
    const isChosen = state.threads.includes(index);
    const bar = element(
      "button",
      "",
      element("span", "", trace.threads[index].name),
      element("span", "", about + share),
    );
    bar.style.setProperty("--share", share);
    bar.title = `${trace.threads[index].name}: its share of all threads. Shift-click to choose several.`;
    bar.ariaPressed = String(isChosen);
    bar.tabIndex = place === Math.max(focused, 0) ? 0 : -1;
    bar.addEventListener("click", (event) => {
      const keepsOthers = event.shiftKey || event.ctrlKey || event.metaKey;
      const others = keepsOthers ? state.threads.filter((other) => other !== index) : [];
      const leaves = isChosen && (keepsOthers || state.threads.length === 1);
      model.chooseThreads(leaves ? others : [...others, index]);
    });
    return bar;
  });
  byId("threads").replaceChildren(...bars);
  bars[focused]?.focus();
}

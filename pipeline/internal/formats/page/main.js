// The summary, and the controls that act on both the graph and the table.

function showSummary() {
  const costs = costsOf(data.threads);
  byID("title").textContent = data.title || "Trace";
  document.title = `${byID("title").textContent} · emutrace`;
  const facts = {
    "Recorded": data.date,
    "Length": !sampled && `${number(data.duration)} ${data.unit}`,
    "In calls": `${number(root.inclusive)} ${data.unit}`,
    "Calls": !sampled && number(sum(costs, cost => cost.calls)),
    "Functions": number(functions.length),
    "Threads": number(data.threads.length),
  };
  for (const [name, value] of Object.entries(facts)) {
    if (value) byID("summary").append(element("div", {}, element("dt", {}, name), element("dd", {}, value)));
  }
  for (const [kind, name] of Object.entries({ java: "Java", native: "Native", kernel: "Kernel" })) {
    const ofKind = costs.filter(cost => cost.fn.kind === kind);
    if (ofKind.length > 0) byID("legend").append(element("li", { className: kind }, `${name} ${percent(sum(ofKind, cost => cost.exclusive), root.inclusive)}`));
  }
  byID("partial").hidden = data.partial === "";
  byID("partial").textContent = `This trace is partial: ${data.partial}.`;
  byID("warnings").hidden = data.warnings.length === 0;
  byID("warnings").firstChild.textContent = count(data.warnings.length, "warning");
  byID("warnings").lastChild.append(...data.warnings.map(warning => element("li", {}, warning)));
  if (data.merged > 0) {
    byID("merged").textContent = `To keep this page small, ${count(data.merged, "tiny frame")} were merged into the hatched ones. The tables are exact.`;
  }
}

function search() {
  const text = byID("search").value.trim().toLowerCase();
  for (const fn of functions) fn.matches = text !== "" && fn.searched.includes(text);
  const found = table.search(text !== "");
  byID("matches").value = text && `${count(found, "function")}, ${data.merged > 0 ? "at least " : ""}${flame.matchedShare()} of the time`;
  flame.draw();
}

function showThreads() {
  const index = byID("thread").selectedIndex - 1;
  table.show(index < 0 ? data.threads : [data.threads[index]]);
  flame.show(root.children[index] ?? root);
  search();
}

const table = new FunctionTable();
const flame = new Flame(fn => table.choose(fn));
showSummary();
for (const frame of [root, ...root.children]) {
  byID("thread").append(new Option(frame === root ? frame.fn.name : `${frame.fn.name} · ${percent(frame.inclusive, root.inclusive)}`));
}
byID("thread").addEventListener("change", showThreads);
byID("search").addEventListener("input", search);
document.addEventListener("keydown", event => {
  if (event.key === "/" && event.target !== byID("search")) {
    event.preventDefault();
    byID("search").select();
    byID("search").focus();
  }
});
showThreads();

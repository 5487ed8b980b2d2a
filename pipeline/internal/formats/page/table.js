// The table of functions, and the callers and callees of the chosen one.

const pageRows = 100;
const titles = { name: "Function", calls: "Calls", exclusive: "Exclusive", inclusive: "Inclusive" };
const columnsOf = (...keys) => keys.filter(key => key !== "calls" || !sampled);

class FunctionTable {
  #columns = columnsOf("name", "calls", "exclusive", "inclusive");
  #sortKey = "exclusive";
  #descending = true;
  #shownRows = pageRows;
  #threads = [];
  #costs = [];
  #time = 0;
  #chosen = null;
  #searching = false;

  constructor() {
    byID("functions").tHead.rows[0].append(...this.#columns.map(key =>
      element("th", { className: key, scope: "col" }, element("button", { type: "button", onclick: () => this.#sortBy(key) }, titles[key]))));
    byID("more").addEventListener("click", () => {
      this.#shownRows *= 4;
      this.#draw();
    });
  }

  show(threads) {
    this.#threads = threads;
    this.#time = sum(threads, thread => thread.time);
    this.#costs = costsOf(threads).sort((a, b) => b.exclusive - a.exclusive);
    if (!this.#costs.some(cost => cost.fn === this.#chosen)) this.#chosen = this.#costs[0]?.fn;
    this.choose(this.#chosen);
  }

  // search returns how many functions of the shown threads match.
  search(searching) {
    this.#searching = searching;
    this.#shownRows = pageRows;
    return this.#draw();
  }

  choose(fn) {
    const focusedTable = document.activeElement.closest("table");
    this.#chosen = fn;
    byID("chosen").textContent = fn?.name ?? "";
    const columns = columnsOf("name", "calls", "inclusive");
    ["Callers", "Callees"].forEach((title, side) => {
      const table = byID(title.toLowerCase()), costs = neighboursOf(fn, this.#threads, side);
      table.tHead.rows[0].replaceChildren(...columns.map(key =>
        element("th", { className: key, scope: "col" }, key === "name" ? `${title} (${number(costs.length)})` : titles[key])));
      this.#fill(table, costs, columns);
    });
    this.#draw();
    // The button that was pressed is gone, and the keyboard must not lose its place.
    if (focusedTable) (focusedTable.querySelector("[aria-current] button") ?? byID("detail").querySelector("button"))?.focus({ preventScroll: true });
  }

  #sortBy(key) {
    this.#descending = key === this.#sortKey ? !this.#descending : key !== "name";
    this.#sortKey = key;
    this.#draw();
  }

  #draw() {
    const key = this.#sortKey, direction = this.#descending ? -1 : 1, collator = new Intl.Collator("en");
    const costs = this.#costs.filter(cost => !this.#searching || cost.fn.matches)
      .sort((a, b) => direction * (key === "name" ? collator.compare(a.fn.name, b.fn.name) : a[key] - b[key]));
    for (const header of byID("functions").tHead.rows[0].cells) {
      header.ariaSort = header.className !== key ? null : this.#descending ? "descending" : "ascending";
    }
    this.#fill(byID("functions"), costs.slice(0, this.#shownRows), this.#columns);
    byID("more").hidden = costs.length <= this.#shownRows;
    byID("more").textContent = `Show more of ${count(costs.length, "function")}`;
    return costs.length;
  }

  #fill(table, costs, columns) {
    const rows = document.createDocumentFragment();
    for (const cost of costs) {
      const cells = columns.map(key => element("td", {}, ...this.#cell(cost, key)));
      rows.append(element("tr", { ariaCurrent: cost.fn === this.#chosen ? "true" : null, onclick: () => this.choose(cost.fn) }, ...cells));
    }
    table.tBodies[0].replaceChildren(rows);
  }

  #cell({ fn, ...cost }, key) {
    if (key === "name") {
      return [element("button", { type: "button", className: `name ${fn.kind}`, title: fn.name }, element("span", {}, fn.name), element("small", {}, fn.file))];
    }
    return key === "calls" ? [number(cost.calls)] : [number(cost[key]), element("small", {}, percent(cost[key], this.#time))];
  }
}


// The profile, and the helpers that every part of the page uses.

const data = JSON.parse(document.getElementById("data").textContent);
const sampled = data.unit === "samples";

const functions = data.functions.map(([name, file, kind]) => ({ name, file, kind, searched: `${name} ${file}`.toLowerCase() }));

function* rowsOf(flat, width) {
  for (let i = 0; i < flat.length; i += width) yield flat.slice(i, i + width);
}

const sum = (items, valueOf) => items.reduce((total, item) => total + valueOf(item), 0);

function addFrame(parent, fn, calls, inclusive, exclusive) {
  const frame = { parent, fn, calls, inclusive, exclusive, depth: parent ? parent.depth + 1 : 0, children: [] };
  parent?.children.push(frame);
  return frame;
}

const root = addFrame(null, { name: "All threads", kind: "thread" }, 0, sum(data.threads, thread => thread.time), 0);
for (const thread of data.threads) {
  const path = [addFrame(root, { name: thread.name, kind: "thread" }, 0, thread.time, 0)];
  for (const [depth, fn, calls, inclusive, exclusive] of rowsOf(thread.frames, 5)) {
    path[depth] = addFrame(path[depth - 1], functions[fn], calls, inclusive, exclusive);
  }
}

function costsOf(threads) {
  const costs = new Map();
  for (const thread of threads) {
    for (const [fn, calls, inclusive, exclusive] of rowsOf(thread.costs, 4)) addCost(costs, fn, calls, inclusive, exclusive);
  }
  return [...costs.values()];
}

// side is 0 for callers and 1 for callees.
function neighboursOf(fn, threads, side) {
  const costs = new Map();
  for (const thread of threads) {
    for (const edge of rowsOf(thread.edges, 4)) {
      if (functions[edge[1 - side]] === fn) addCost(costs, edge[side], edge[2], edge[3], 0);
    }
  }
  return [...costs.values()].sort((a, b) => b.inclusive - a.inclusive);
}

function addCost(costs, index, calls, inclusive, exclusive) {
  const cost = costs.get(index) ?? { fn: functions[index], calls: 0, inclusive: 0, exclusive: 0 };
  cost.calls += calls;
  cost.inclusive += inclusive;
  cost.exclusive += exclusive;
  costs.set(index, cost);
}

const byID = id => document.getElementById(id);
const number = new Intl.NumberFormat("en").format;
const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
const percent = (part, whole) => `${(100 * part / (whole || 1)).toFixed(1)}%`;

// Strings among the children become text, never markup.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}


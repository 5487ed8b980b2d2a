// What data.go has written, unpacked.

/** @typedef {"app" | "framework" | "library" | "kernel" | "interrupt"} Category */
/** @typedef {"thread" | "wall"} Clock */

/**
 * A function's whole name is its result, its scope, its owner, its own name, the rest and its place.
 * @typedef {object} Func
 * @property {string} [result]
 * @property {string} scope
 * @property {string} owner
 * @property {string} own
 * @property {string} rest
 * @property {string} [place] which tells it from its namesakes
 * @property {[string, string]} [plain] its scope and owner without template arguments
 * @property {string} file
 * @property {Category} category
 * @property {boolean} [inlined]
 */

/**
 * @typedef {object} Thread
 * @property {string} name
 * @property {number} root its node; those below it follow, up to the next thread's
 * @property {number} firstPoint
 * @property {number} endPoint
 * @property {number} deepest
 * @property {number} process
 * @property {boolean} [idle] a kernel runs it when there is nothing to do
 */

/**
 * @template {string} Name
 * @typedef {Record<Name, Float64Array>} Columns
 */

/** @typedef {Columns<"depth" | "func" | "calls" | "self" | "total" | "wallSelf" | "wallTotal" | "lacksCallees">} Nodes */
/** @typedef {Columns<"thread" | "func" | "calls" | "self" | "total" | "wallSelf" | "wallTotal">} Costs */
/** @typedef {Columns<"thread" | "caller" | "callee" | "calls" | "self" | "total" | "wallSelf" | "wallTotal">} Edges */
/** @typedef {Columns<"wall" | "cpu" | "node" | "floor" | "flags" | "core">} Points */
/** @typedef {Columns<"func" | "file" | "line" | "time" | "count">} Lines */
/** @typedef {{path: string, note: string, text: Record<string, string>}} SourceFile */

/**
 * @typedef {object} Trace
 * @property {string} unit
 * @property {number} tickLength in that unit, of the ticks in which times are stored
 * @property {Clock[]} clocks the first is shown first
 * @property {boolean} ordered
 * @property {string} date
 * @property {number} start
 * @property {number} end
 * @property {number} load in percent of the whole run, or 0 if it is not known
 * @property {string[]} ending how the run ended and what qualifies its figures, in sentences
 * @property {string[]} warnings
 * @property {number} droppedPaths call paths that are too small to be among the nodes
 * @property {number} mergedBelow the length of the stretches in which calls may be merged; 0 if none are
 * @property {number} cores that have lanes; points number them from 1
 * @property {string[]} processes
 * @property {Func[]} functions
 * @property {Thread[]} threads
 * @property {SourceFile[]} sources
 * @property {Nodes} nodes the call tree, depth first
 * @property {Int32Array} parents of the nodes; -1 for a thread's
 * @property {Costs} costs
 * @property {Edges} edges
 * @property {Points} points from each, its thread is in a node, with `floor` frames left of the point before
 * @property {Lines} lines
 */

/** A point's node is a sample of many short calls. */
export const MERGED = 1;
/** A point is in a call path that is too small to be among the nodes, and has a caller's node. */
export const DROPPED = 2;

/**
 * @param {string} packed variable-length numbers, gzipped, in base 64
 * @returns {Promise<Float64Array>}
 */
async function unpackColumn(packed) {
  const text = atob(packed);
  const zipped = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) zipped[i] = text.charCodeAt(i);
  const stream = new Blob([zipped]).stream().pipeThrough(new DecompressionStream("gzip"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
  const numbers = new Float64Array(bytes.length);
  let count = 0;
  let scale = 1;
  for (let i = 0; i < bytes.length; i++) {
    numbers[count] += (bytes[i] & 127) * scale;
    scale *= 128;
    if (bytes[i] < 128) {
      count++;
      scale = 1;
    }
  }
  return numbers.slice(0, count);
}

/**
 * @param {Record<string, string>} table
 * @returns {Promise<Record<string, Float64Array>>}
 */
async function unpackTable(table) {
  const columns = Object.entries(table).map(async ([name, packed]) => [name, await unpackColumn(packed)]);
  return Object.fromEntries(await Promise.all(columns));
}

/**
 * @param {string} json
 * @returns {Promise<Trace>}
 */
export async function loadTrace(json) {
  const stored = JSON.parse(json);
  await Promise.all(
    ["nodes", "costs", "edges", "points", "lines"].map(async (name) => {
      stored[name] = await unpackTable(stored[name]);
    }),
  );
  /** @type {Trace} */
  const trace = stored;
  trace.parents = parentsOf(trace.nodes.depth);
  // Each point's times are stored as the distance from its thread's last.
  for (const { firstPoint, endPoint } of trace.threads) {
    for (let i = firstPoint + 1; i < endPoint; i++) {
      trace.points.wall[i] += trace.points.wall[i - 1];
      trace.points.cpu[i] += trace.points.cpu[i - 1];
    }
  }
  scaleTimes(trace);
  return trace;
}

/**
 * Times are summed and stored in the trace's own ticks, so no rounding adds up.
 * @param {Trace} trace
 */
function scaleTimes(trace) {
  const { nodes, costs, edges, points, lines, tickLength } = trace;
  if (tickLength === 1) return;
  const sums = [nodes, costs, edges].flatMap(({ self, total, wallSelf, wallTotal }) => [
    self,
    total,
    wallSelf,
    wallTotal,
  ]);
  for (const column of [...sums, points.wall, points.cpu, lines.time]) {
    for (let row = 0; row < column.length; row++) column[row] *= tickLength;
  }
  trace.start *= tickLength;
  trace.end *= tickLength;
  trace.mergedBelow *= tickLength;
}

/** @param {Float64Array} depths */
function parentsOf(depths) {
  const parents = new Int32Array(depths.length);
  /** @type {number[]} */
  const path = [];
  depths.forEach((depth, node) => {
    parents[node] = depth === 0 ? -1 : path[depth - 1];
    path[depth] = node;
  });
  return parents;
}

/**
 * The last of a thread's points at or before a time, or its first.
 * @param {Trace} trace
 * @param {Thread} thread
 * @param {number} time
 */
export function pointAt(trace, thread, time) {
  let low = thread.firstPoint;
  let high = thread.endPoint - 1;
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (trace.points.wall[middle] <= time) low = middle;
    else high = middle - 1;
  }
  return low;
}

/**
 * The share of the time from a point to the next in which its thread ran. Where the source told of switches, and
 * nothing is merged, that is 0 or 1.
 * @param {Trace} trace
 * @param {number} point which is not its thread's last
 */
export function runningShare(trace, point) {
  const { wall, cpu, node } = trace.points;
  if (trace.nodes.depth[node[point]] === 0) return 0;
  const share = (cpu[point + 1] - cpu[point]) / (wall[point + 1] - wall[point] || 1);
  // Times that were scaled to a clock rate are not whole.
  return share > 1 - 1e-9 ? 1 : share;
}

/**
 * Whether it is known when a thread ran from a point to the next.
 * @param {Trace} trace
 * @param {number} point
 */
export function isCertain(trace, point) {
  return (trace.points.flags[point] & MERGED) === 0 && Number.isInteger(runningShare(trace, point));
}

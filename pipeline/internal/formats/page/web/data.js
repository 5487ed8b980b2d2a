// What data.go has written, unpacked.

/** @typedef {"app" | "framework" | "library" | "kernel" | "interrupt"} Category */
/** @typedef {"thread" | "wall"} Clock */

/**
 * A function's whole name is its scope, its owner, its own name and the rest.
 * @typedef {object} Func
 * @property {string} scope
 * @property {string} owner
 * @property {string} own
 * @property {string} rest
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
 */

/**
 * @template {string} Name
 * @typedef {Record<Name, Float64Array>} Columns
 */

/** @typedef {Columns<"depth" | "func" | "calls" | "self" | "total" | "wallSelf" | "wallTotal">} Nodes */
/** @typedef {Columns<"thread" | "func" | "calls" | "self" | "total" | "wallSelf" | "wallTotal">} Costs */
/** @typedef {Columns<"thread" | "caller" | "callee" | "calls" | "total" | "wallTotal">} Edges */
/** @typedef {Columns<"wall" | "cpu" | "node" | "floor" | "flags">} Points */
/** @typedef {Columns<"func" | "file" | "line" | "time" | "count">} Lines */
/** @typedef {{path: string, note: string, text: Record<string, string>}} SourceFile */

/**
 * @typedef {object} Trace
 * @property {string} unit
 * @property {Clock[]} clocks the first is shown first
 * @property {boolean} ordered
 * @property {string} date
 * @property {number} start
 * @property {number} end
 * @property {string} partial
 * @property {string[]} warnings
 * @property {number} droppedPaths call paths that are too small to be among the nodes
 * @property {number} mergedBelow the length of the stretches in which calls may be merged; 0 if none are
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
/** A point is inside an interrupt. */
export const INTERRUPTED = 2;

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
  return trace;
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

/** @param {Func} func */
export function nameOf(func) {
  return func.scope + func.owner + func.own + func.rest;
}

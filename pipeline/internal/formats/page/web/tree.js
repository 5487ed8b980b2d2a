// The selected threads' calls as one tree, laid out for the flame graph.

import { eachNode } from "./sums.js";

/** @import { Trace } from "./data.js" */
/** @import { Sums } from "./sums.js" */

/**
 * @typedef {object} Frame
 * @property {number} func -1 for the root
 * @property {number} node one of those that it stands for
 * @property {Frame | null} parent
 * @property {Frame[]} children the largest first
 * @property {number} depth
 * @property {number} left where it begins, in time
 * @property {number} self
 * @property {number} total
 * @property {number} calls
 */

/** @typedef {{root: Frame, frames: Frame[], byNode: Frame[], deepest: number}} Tree */

/**
 * @param {Trace} trace
 * @param {Sums} sums
 * @returns {Tree}
 */
export function buildTree(trace, sums) {
  /** @type {Frame} */
  const root = {
    func: -1,
    node: -1,
    parent: null,
    children: [],
    depth: 0,
    left: 0,
    self: 0,
    total: sums.time,
    calls: 0,
  };
  /** @type {Tree} */
  const tree = { root, frames: [root], byNode: new Array(trace.parents.length), deepest: 0 };
  /** @type {Map<number, Frame>} */
  const byCall = new Map();
  eachNode(trace, sums, (node) => {
    const parent = tree.byNode[trace.parents[node]] ?? root;
    const func = trace.nodes.func[node];
    const call = (parent.node + 1) * trace.functions.length + func;
    let frame = byCall.get(call);
    if (!frame) {
      frame = { func, node, parent, children: [], depth: parent.depth + 1, left: 0, self: 0, total: 0, calls: 0 };
      byCall.set(call, frame);
      parent.children.push(frame);
      tree.frames.push(frame);
      tree.deepest = Math.max(tree.deepest, frame.depth);
    }
    frame.self += sums.self[node];
    frame.total += sums.total[node];
    frame.calls += sums.calls[node];
    tree.byNode[node] = frame;
  });
  for (const frame of tree.frames) {
    let { left } = frame;
    for (const child of frame.children.sort((a, b) => b.total - a.total)) {
      child.left = left;
      left += child.total;
    }
  }
  return tree;
}

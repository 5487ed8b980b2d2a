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
 * @property {number} cutNodes how many of its nodes lack some callees
 * @property {number} underCutNodes how many of its nodes have such a caller
 * @property {boolean} mayLack a thread may have calls of it that are too small to be among the nodes
 */

/** @typedef {{root: Frame, frames: Frame[], byNode: Frame[], deepest: number}} Tree */

/**
 * @param {Trace} trace
 * @param {Sums} sums
 * @returns {Tree}
 */
export function buildTree(trace, sums) {
  const { lacksCallees } = trace.nodes;
  const root = newFrame(-1, -1, null);
  root.total = sums.time;
  root.cutNodes = sums.threads.filter((index) => lacksCallees[trace.threads[index].root]).length;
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
      frame = newFrame(func, node, parent);
      byCall.set(call, frame);
      parent.children.push(frame);
      tree.frames.push(frame);
      tree.deepest = Math.max(tree.deepest, frame.depth);
    }
    frame.self += sums.self[node];
    frame.total += sums.total[node];
    frame.calls += sums.calls[node];
    frame.cutNodes += lacksCallees[node];
    frame.underCutNodes += lacksCallees[trace.parents[node]];
    tree.byNode[node] = frame;
  });
  for (const frame of tree.frames) {
    let { left } = frame;
    for (const child of frame.children.sort((a, b) => b.total - a.total)) {
      child.mayLack = frame.mayLack || child.underCutNodes < frame.cutNodes;
      child.left = left;
      left += child.total;
    }
  }
  return tree;
}

/**
 * @param {number} func
 * @param {number} node
 * @param {Frame | null} parent
 * @returns {Frame}
 */
function newFrame(func, node, parent) {
  const depth = parent ? parent.depth + 1 : 0;
  return {
    func,
    node,
    parent,
    children: [],
    depth,
    left: 0,
    self: 0,
    total: 0,
    calls: 0,
    cutNodes: 0,
    underCutNodes: 0,
    mayLack: false,
  };
}

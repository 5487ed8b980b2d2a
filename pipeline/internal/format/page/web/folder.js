// The source folder that the reader has chosen. Its files are read here, in the browser, when their lines are shown.

import { typedById } from "./dom.js";

/** @import { SourceFile } from "./data.js" */

const LARGEST_SOURCE = 32 << 20;
const LONGEST_LINE = 300;

export class Folder {
  /** @param {() => void} onChange is called when more text is known */
  constructor(onChange) {
    this.onChange = onChange;
    /** @type {File[]} */
    this.files = [];
    /** @type {Map<SourceFile, SourceFile>} */
    this.found = new Map();
    const input = typedById("source-folder", HTMLInputElement);
    input.addEventListener("change", () => {
      this.files = [...(input.files ?? [])];
      this.found = new Map();
      onChange();
    });
  }

  /**
   * Returns a source file with as much of its text as is known by now.
   * @param {SourceFile} source
   * @param {number} lastLine the highest that is known to have code
   */
  withText(source, lastLine) {
    if (this.files.length === 0 || hasText(source)) return source;
    const { found } = this;
    if (!found.has(source)) {
      found.set(source, source);
      this.read(source, lastLine).then((read) => {
        found.set(source, read);
        this.onChange();
      });
    }
    return found.get(source) ?? source;
  }

  /**
   * @param {SourceFile} source
   * @param {number} lastLine
   * @returns {Promise<SourceFile>}
   */
  async read({ path }, lastLine) {
    const without = (/** @type {string} */ note) => ({ path, note, text: {} });
    const matches = this.files.filter((file) => `/${file.webkitRelativePath}`.endsWith(`/${path}`));
    if (matches.length === 0) return without("not in the chosen folder");
    if (matches.length > 1) return without(`${matches.length} files have this name; choose a folder that has only one`);
    const [file] = matches;
    if (file.size > LARGEST_SOURCE) return without("too large");
    const content = await file.text().catch(() => null);
    if (content === null) return without("unreadable");
    const lines = content.split(/\r\n?|\n/);
    if (lines.length < lastLine) return without("the chosen one is shorter than the file that was compiled");
    const text = Object.fromEntries(lines.map((line, index) => [index + 1, line.slice(0, LONGEST_LINE)]));
    return { path, note: `read from ${file.webkitRelativePath}, which may have changed since the build`, text };
  }
}

/** @param {SourceFile} source */
export function hasText(source) {
  return Object.keys(source.text).length > 0;
}

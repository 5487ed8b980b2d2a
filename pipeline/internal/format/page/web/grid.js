// A table of functions that is one stop for Tab, and makes its rows as they are scrolled to.

import { element, onKeys, typedById } from "./dom.js";
import { formatShare, nameOf, shownParts } from "./format.js";

/** @import { Func } from "./data.js" */

const ROWS_AT_ONCE = 100;

/** @template Item */
export class Grid {
  /**
   * @param {string} id
   * @param {(item: Item) => HTMLTableRowElement} makeRow
   * @param {(item: Item) => void} choose
   */
  constructor(id, makeRow, choose) {
    this.table = typedById(id, HTMLTableElement);
    this.head = this.table.createTHead().insertRow();
    this.body = this.table.createTBody();
    this.box = /** @type {HTMLElement} */ (this.table.parentElement);
    this.makeRow = makeRow;
    /** @type {Item[]} */
    this.items = [];
    this.cursor = 0;
    this.box.tabIndex = -1;
    this.box.addEventListener("scroll", () => {
      if (this.box.scrollTop + 2 * this.box.clientHeight > this.box.scrollHeight) this.extendTo(this.body.rows.length);
    });
    this.body.addEventListener("click", (event) => {
      const row = /** @type {Element} */ (event.target).closest("tr");
      if (!row) return;
      this.moveTo(row.sectionRowIndex);
      choose(this.items[this.cursor]);
    });
    const chooseCurrent = () => choose(this.items[this.cursor]);
    onKeys(this.body, {
      ArrowUp: () => this.moveTo(this.cursor - 1),
      ArrowDown: () => this.moveTo(this.cursor + 1),
      PageUp: () => this.moveTo(this.cursor - 10),
      PageDown: () => this.moveTo(this.cursor + 10),
      Home: () => this.moveTo(0),
      End: () => this.moveTo(this.items.length - 1),
      Enter: chooseCurrent,
      " ": chooseCurrent,
    });
  }

  /** @param {[text: string, className: string][]} headings */
  setHeadings(headings) {
    this.head.replaceChildren(...headings.map(([text, className]) => element("th", className, text)));
  }

  /**
   * @param {Item[]} items
   * @param {number} cursor the row that Tab comes to
   */
  show(items, cursor = 0) {
    const hadFocus = this.body.contains(document.activeElement);
    const { scrollTop } = this.box;
    const shown = this.body.rows.length;
    this.items = items;
    this.body.replaceChildren();
    this.cursor = Math.min(Math.max(cursor, 0), items.length - 1);
    // A row that is very far down is not worth making all those above it.
    if (this.cursor > Math.max(shown, 10 * ROWS_AT_ONCE)) this.cursor = 0;
    this.extendTo(this.cursor);
    this.box.scrollTop = scrollTop;
    const row = this.body.rows[this.cursor];
    if (!row) return;
    row.tabIndex = 0;
    if (hadFocus) row.focus({ preventScroll: true });
    const isInView =
      row.offsetTop >= this.box.scrollTop + row.offsetHeight &&
      row.offsetTop + row.offsetHeight <= this.box.scrollTop + this.box.clientHeight;
    if (!isInView) this.box.scrollTop = row.offsetTop - this.box.clientHeight / 2;
  }

  /**
   * Shows other items, from their first.
   * @param {Item[]} items
   */
  showFromTop(items) {
    this.box.scrollTop = 0;
    this.show(items);
  }

  /** @param {number} index */
  extendTo(index) {
    for (const item of this.items.slice(this.body.rows.length, index + ROWS_AT_ONCE)) {
      const row = this.makeRow(item);
      row.tabIndex = -1;
      this.body.append(row);
    }
  }

  /** @param {number} index */
  moveTo(index) {
    this.body.rows[this.cursor].tabIndex = -1;
    this.cursor = Math.min(Math.max(index, 0), this.items.length - 1);
    this.extendTo(this.cursor);
    this.body.rows[this.cursor].tabIndex = 0;
    this.body.rows[this.cursor].focus();
  }
}

/**
 * When room is short, the style sheet cuts the arguments first, then the package, and then the class.
 * @param {Func} func
 * @param {...Node} before
 */
export function nameCell(func, ...before) {
  const parts = Object.entries(shownParts(func))
    .filter(([, text]) => text !== "")
    .map(([className, text]) => element("span", className, text));
  // The table is sorted by a name's first letters, so they stay.
  parts[0]?.style.setProperty("min-width", `${Math.min((parts[0].textContent ?? "").length / 2, 4)}ch`);
  const cell = element("td", "", element("div", `name swatch ${func.category}`, ...before, ...parts));
  cell.title = `${nameOf(func)}\n${func.file}`;
  return cell;
}

/**
 * @param {number} part
 * @param {number} whole
 * @param {string} about the mark of an estimate
 */
export function shareCell(part, whole, about = "") {
  const cell = element("td", "share", about + formatShare(part, whole));
  cell.style.setProperty("--share", formatShare(part, whole));
  return cell;
}

/**
 * @param {string} text
 * @param {number} exact
 * @param {string} className
 */
export function numberCell(text, exact, className) {
  const cell = element("td", className, text);
  cell.dataset.value = String(Math.round(exact));
  return cell;
}

// Making and finding elements. Text is only ever set as text.

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} type
 * @returns {T}
 */
export function typedById(id, type) {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new Error(`the page has no ${type.name} #${id}`);
  return found;
}

/** @param {string} id */
export function byId(id) {
  return typedById(id, HTMLElement);
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...(string | Node)} content
 */
export function element(tag, className, ...content) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...content);
  return made;
}

/** @param {string} text */
export function showStatus(text) {
  byId("status").textContent = text;
}

/**
 * Calls a key's action, and keeps the browser from using that key.
 * @param {HTMLElement} target
 * @param {Record<string, (event: KeyboardEvent) => void>} actions
 */
export function onKeys(target, actions) {
  target.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(actions, event.key)) return;
    event.preventDefault();
    actions[event.key](event);
  });
}

/**
 * Makes a row of buttons one stop for Tab, within which the arrows move.
 * @param {HTMLElement} group
 */
export function moveByArrows(group) {
  const previous = () => /** @type {HTMLElement | null} */ (document.activeElement?.previousElementSibling)?.focus();
  const next = () => /** @type {HTMLElement | null} */ (document.activeElement?.nextElementSibling)?.focus();
  onKeys(group, { ArrowLeft: previous, ArrowUp: previous, ArrowRight: next, ArrowDown: next });
}

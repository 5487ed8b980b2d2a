// What the browser tests ask of a page. They see it only as a user does: by its elements, pixels and URL.

const all = (selector) => [...document.querySelectorAll(selector)];
const one = (selector) => document.querySelector(selector);
const shownCanvas = () => all("canvas").find((canvas) => canvas.checkVisibility());
const field = (name) => new URLSearchParams(location.hash.slice(1)).get(name) ?? "";
const span = (name) =>
  field(name)
    .split("_")
    .filter(Boolean)
    .map((time) => Math.round(time / 10) * 10);
const nextFrame = () => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));

function place(selector, across, down) {
  one(selector).scrollIntoView({ block: "nearest" });
  const box = one(selector).getBoundingClientRect();
  return [box.left + box.width * across, box.top + down];
}

// Each picture begins by setting the transform, so the texts since then are those that are on the canvas.
const texts = new Map();
/** The texts that have ever run off the right edge. */
const overruns = [];
const drawn = () => texts.get(shownCanvas()) ?? [];
for (const canvas of all("canvas")) {
  const pen = canvas.getContext("2d");
  const { setTransform, fillText } = pen;
  pen.setTransform = (...args) => {
    texts.set(canvas, []);
    setTransform.apply(pen, args);
  };
  pen.fillText = (text, x, y, width) => {
    if (y > 0 && y < canvas.clientHeight) texts.get(canvas).push(text);
    if (width === undefined && x + pen.measureText(text).width > canvas.clientWidth) overruns.push(text);
    fillText.call(pen, text, x, y, width);
  };
  canvas.closest(".graph").dispatchEvent(new Event("scroll"));
}

/** The red, green and blue of a variable of the style sheet. */
function colour(name) {
  const pen = new OffscreenCanvas(1, 1).getContext("2d");
  pen.fillStyle = getComputedStyle(document.body).getPropertyValue(`--${name}`);
  pen.fillRect(0, 0, 1, 1);
  return [...pen.getImageData(0, 0, 1, 1).data.slice(0, 3)];
}

function hasMark() {
  const { width, height } = shownCanvas();
  const pen = new OffscreenCanvas(width, height).getContext("2d");
  pen.drawImage(shownCanvas(), 0, 0);
  const [red, green, blue] = colour("mark");
  const pixels = new Uint32Array(pen.getImageData(0, 0, width, height).data.buffer);
  return pixels.includes(0xff000000 + (blue << 16) + (green << 8) + red);
}

/** A table's rows, each as its function's name and its exact figures, in sorted order. */
function figures(id) {
  const scroller = one(id).parentElement;
  scroller.scrollTop = scroller.scrollHeight;
  return all(`${id} tbody tr`).map(rowFigures).sort();
}

function rowFigures(row) {
  const values = [...row.querySelectorAll("[data-value]")].map((cell) => cell.dataset.value);
  return [row.cells[0].title.split("\n")[0], ...values].join(" ");
}

/** Those of the first rows of a table that have no mark of an estimate, as figures gives them. */
const unmarkedRows = (rows) =>
  all(rows)
    .filter((row) => ![...row.cells].slice(1).some((cell) => cell.textContent.includes("~")))
    .map(rowFigures);

const largestShare = () => Math.max(...document.body.innerText.match(/[\d.]+%/g).map(parseFloat));
const isCut = (element) => element.scrollWidth > element.clientWidth;

function isOnScreen(selector) {
  const { left, top, height } = one(selector).getBoundingClientRect();
  return one(selector).contains(document.elementFromPoint(left + 4, top + height / 2));
}

/** Does something that changes the URL, and waits until the page has followed. */
function navigate(change) {
  const followed = new Promise((resolve) => addEventListener("hashchange", () => resolve(""), { once: true }));
  change();
  return followed;
}

/** Which of some colours of the style sheet a pixel of the timeline has, at a fraction of its width. */
function colourAt(across, y, ...names) {
  const canvas = shownCanvas();
  const pen = new OffscreenCanvas(1, 1).getContext("2d");
  pen.drawImage(canvas, -Math.round(canvas.width * across), -y);
  const pixel = String(pen.getImageData(0, 0, 1, 1).data.slice(0, 3));
  return names.find((name) => String(colour(name)) === pixel) ?? "another";
}

/** WCAG's contrast of two colours. */
function contrast(...colours) {
  const linear = (value) => (value <= 10 ? value / 255 / 12.92 : ((value / 255 + 0.055) / 1.055) ** 2.4);
  const lights = colours.map(([r, g, b]) => 0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b) + 0.05);
  return Math.max(...lights) / Math.min(...lights);
}

/** The opaque colours that may be behind an element's text. A gradient has several. */
function backgrounds(element) {
  const { backgroundImage, backgroundColor } = getComputedStyle(element);
  const own = `${backgroundImage} ${backgroundColor}`.match(/rgb\(.*?\)/g) ?? [];
  return backgroundColor.startsWith("rgb(") ? own : [...own, ...backgrounds(element.parentElement)];
}

/** The elements, and the inks and fills of the canvas, whose contrast is under 4.5. */
function faintTexts() {
  const parse = (text) => text.match(/[\d.]+/g).map(Number);
  const hasText = (element) =>
    [...element.childNodes].some((node) => node.nodeType === Node.TEXT_NODE && node.data.trim());
  const elements = all("body *:not(:disabled)").filter((element) => element.checkVisibility() && hasText(element));
  const isFaint = (element) =>
    backgrounds(element).some((behind) => contrast(parse(getComputedStyle(element).color), parse(behind)) < 4.5);
  const onFrames = ["app", "framework", "library", "kernel", "interrupt", "task"].map((fill) => ["frame-ink", fill]);
  const pairs = [...onFrames, ["dimmed-ink", "dimmed"], ["ink", "panel"], ["ink", "idle"], ["faint", "paper"]];
  return [
    ...elements.filter(isFaint).map((element) => element.outerHTML),
    ...pairs.filter((pair) => contrast(...pair.map(colour)) < 4.5),
  ];
}

/** The median and the longest time, in ms, from a key that pans or zooms to the end of the frame that shows it. */
async function timeRedraws() {
  const times = [];
  for (const key of "+d-+ad+d+a+d+a+d+a--------") {
    await nextFrame();
    const start = performance.now();
    one("#timeline").dispatchEvent(new KeyboardEvent("keydown", { key }));
    await nextFrame();
    times.push(performance.now() - start);
  }
  times.sort((a, b) => a - b);
  return [times[times.length >> 1], times.at(-1)];
}

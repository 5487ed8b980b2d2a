// The flame graph. Only frames that are wide enough to see become elements.

const rowHeight = 20, narrowestFrame = 1.5, narrowestLabel = 24, outerRows = 12, innerRows = 400;

// A little variety tells neighbours apart, and stays with the function.
function shadeOf(fn) {
  return fn.shade ??= [...fn.name].reduce((hash, c) => (hash * 31 + c.codePointAt(0)) % 1009, 0) % 9 - 4;
}

// Java's packages and signatures would leave no room for the method.
function shortName(fn) {
  return fn.kind === "java" ? fn.name.replace(/\(.*/s, "").split(".").slice(-2).join(".") : fn.name;
}

class Flame {
  #view = byID("flame");
  #frameOf = new WeakMap();
  #boxOf = new Map();
  #top = root;
  #zoomed = root;
  #cursor = root;

  constructor(onChoose) {
    this.onChoose = onChoose;
    this.#view.addEventListener("click", event => this.zoom(this.#frameOf.get(event.target)));
    this.#view.addEventListener("mouseover", event => this.#describe(this.#frameOf.get(event.target) ?? this.#cursor));
    this.#view.addEventListener("mouseleave", () => this.#describe(this.#cursor));
    this.#view.addEventListener("keydown", event => this.#press(event));
    byID("reset").addEventListener("click", () => {
      this.zoom(this.#top);
      this.#view.focus();
    });
    new ResizeObserver(() => this.draw()).observe(this.#view);
  }

  show(top) {
    this.#top = top;
    this.zoom(top);
  }

  zoom(frame) {
    if (!frame) return;
    this.#zoomed = this.#cursor = frame;
    byID("reset").disabled = frame === this.#top;
    this.#view.scrollTop = 0;
    this.draw();
    if (frame.fn.kind !== "thread") this.onChoose(frame.fn);
  }

  // matchedShare is the part of the shown threads' time that is inside a matching frame.
  matchedShare() {
    let matched = 0;
    for (const pending = [this.#top]; pending.length > 0;) {
      const frame = pending.pop();
      if (frame.fn.matches) matched += frame.inclusive;
      else frame.children.forEach(child => pending.push(child));
    }
    return percent(matched, this.#top.inclusive);
  }

  draw() {
    const width = this.#view.clientWidth, scale = width / (this.#zoomed.inclusive || 1);
    const firstDepth = Math.max(this.#top.depth, this.#zoomed.depth - outerRows);
    const boxes = document.createDocumentFragment();
    let rows = 0;
    const place = (fn, depth, left, size) => {
      const label = size < narrowestLabel ? "" : size > 7 * fn.name.length ? fn.name : shortName(fn);
      const box = element("div", { className: `frame ${fn.kind}${fn.matches ? " match" : ""}` }, label);
      Object.assign(box.style, { left: `${left}px`, width: `${size}px`, top: `${(depth - firstDepth) * rowHeight}px` });
      box.style.setProperty("--shade", shadeOf(fn));
      rows = Math.max(rows, depth - firstDepth + 1);
      return boxes.appendChild(box);
    };
    const placeFrame = (frame, left, size) => {
      const box = place(frame.fn, frame.depth, left, size);
      this.#frameOf.set(box, frame);
      this.#boxOf.set(frame, box);
      return box;
    };
    const placeTree = (frame, left, size) => {
      placeFrame(frame, left, size);
      let rest = (frame.inclusive - frame.exclusive) * scale;
      for (const child of frame.depth - firstDepth < innerRows ? frame.children : []) {
        const childSize = child.inclusive * scale;
        if (childSize < narrowestFrame) break;
        placeTree(child, left, childSize);
        left += childSize;
        rest -= childSize;
      }
      if (rest >= narrowestFrame) place({ name: "more frames", kind: "merged" }, frame.depth + 1, left, rest);
    };
    this.#boxOf.clear();
    for (let outer = this.#zoomed.parent; outer?.depth >= firstDepth; outer = outer.parent) {
      placeFrame(outer, 0, width).classList.add("outer");
    }
    placeTree(this.#zoomed, 0, width);
    byID("frames").replaceChildren(boxes);
    byID("frames").style.height = `${rows * rowHeight}px`;
    this.#point(this.#boxOf.has(this.#cursor) ? this.#cursor : this.#zoomed);
  }

  #point(frame) {
    this.#boxOf.get(this.#cursor)?.classList.remove("cursor");
    this.#boxOf.get(frame).classList.add("cursor");
    this.#describe(this.#cursor = frame);
  }

  #describe({ fn, calls, inclusive, exclusive }) {
    const facts = [`${number(inclusive)} ${data.unit} (${percent(inclusive, this.#top.inclusive)})`];
    if (fn.kind !== "thread") facts.push(`${number(exclusive)} exclusive`, !sampled && count(calls, "call"), fn.file);
    byID("status").replaceChildren(element("b", {}, fn.name), ["", ...facts.filter(Boolean)].join(" · "));
  }

  #press(event) {
    const at = this.#cursor;
    const row = [...this.#boxOf.keys()].filter(frame => frame.depth === at.depth), column = row.indexOf(at);
    const moves = { ArrowUp: at.parent, ArrowDown: at.children[0], ArrowLeft: row[column - 1], ArrowRight: row[column + 1] };
    if (event.key === "Enter" || event.key === " ") {
      this.zoom(at);
    } else if (event.key === "Escape") {
      this.zoom(this.#top);
    } else if (!(event.key in moves) || event.altKey || event.metaKey) {
      return;
    } else if (this.#boxOf.has(moves[event.key])) {
      this.#point(moves[event.key]);
      this.#boxOf.get(this.#cursor).scrollIntoView({ block: "nearest" });
    }
    event.preventDefault();
  }
}


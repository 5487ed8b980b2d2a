// The timeline's ruler.

import { formatMoment } from "./format.js";
import { RULER } from "./layout.js";

/** @import { Span } from "./state.js" */
/** @import { Surface } from "./surface.js" */

/** The least room for a label, in pixels. The longest has twelve digits. */
const LABEL = 112;

/**
 * @param {Surface} surface
 * @param {Span} visible
 * @param {string} unit
 */
export function drawRuler(surface, [from, to], unit) {
  const perPixel = (to - from) / surface.width;
  const least = Math.max(perPixel * LABEL, 1);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
  surface.fill("paper", 0, 0, surface.width, RULER);
  surface.fill("rule", 0, RULER - 1, surface.width, 1);
  for (let tick = Math.ceil(from / step); tick * step < to; tick++) {
    const x = Math.floor((tick * step - from) / perPixel);
    const label = formatMoment(tick * step, step, unit);
    surface.fill("rule", x, 0, 1, RULER);
    if (x + 4 + surface.measure(label) <= surface.width) surface.write("faint", label, x + 4, 3);
  }
}

// Points that the user draws: one for a tap, and a trail for a drag.
import { snapped } from "../address.ts";
import { byId, el } from "../dom.ts";
import type { Point } from "../python/protocol.ts";
import { DRAWN_LABELS, MOST_DRAWN } from "../settings.ts";
import { CLASS_COLOURS, css } from "./colours.ts";
import type { Place } from "./plane.ts";

const TRAIL_GAP = 0.07;

export class Pen {
  #label = 0;
  /** The points so far, while a stroke is under way. */
  stroke?: Point[];

  constructor() {
    const choices = DRAWN_LABELS.map((name, label) => {
      const input = el("input", { type: "radio", name: "pen", "aria-label": `Draw ${name}` });
      input.checked = label === this.#label;
      input.style.setProperty("--colour", css(CLASS_COLOURS[label]));
      input.onchange = () => (this.#label = label);
      return input;
    });
    byId("pens").append(...choices);
  }

  touch(drawn: Point[], [x0, x1]: Place, dragging: boolean) {
    const points = (this.stroke ??= drawn);
    const last = points.at(-1);
    const tooNear = dragging && last && Math.hypot(x0 - last[0], x1 - last[1]) < TRAIL_GAP;
    if (tooNear || points.length >= MOST_DRAWN) return;
    this.stroke = [...points, [snapped(x0), snapped(x1), this.#label]];
  }

  lift(): Point[] | undefined {
    const points = this.stroke;
    this.stroke = undefined;
    return points;
  }
}

// The network: units in columns, and weights as lines. What they show is up to a `Look`.
import { byId, el, svg } from "../dom.ts";
import type { Weight } from "../python/protocol.ts";
import { css, ofSign } from "./colours.ts";
import { Layout } from "./layout.ts";

export interface Look {
  shape: number[];
  activation: string;
  /** Heat maps are squares; numbers are circles, which can be pressed. */
  units: "maps" | "numbers";
  drawUnit(element: HTMLElement, layer: number, unit: number): void;
  /** `strength` runs from −1 to 1. */
  line(weight: Weight): { strength: number; state?: string };
  chosen?: Weight;
}

interface Listeners {
  weightPicked(weight: Weight): void;
  unitPicked(layer: number, unit: number): void;
}

/** How boldly to draw a weight. The scale is fixed, so that growth shows. */
export const boldness = (weight: number) => weight / (Math.abs(weight) + 1.5);

export class Network {
  #room = byId("network");
  #drawing = byId("network-drawing");
  #listeners: Listeners;
  #look?: Look;
  #built?: string;
  #layout?: Layout;
  #lines: [Weight, SVGElement][] = [];
  #units: HTMLElement[][] = [];
  #hovered = svg("line", { class: "hovered" });
  #chosen = svg("line", { class: "chosen" });

  constructor(listeners: Listeners) {
    this.#listeners = listeners;
    new ResizeObserver(() => this.show(this.#look)).observe(this.#room);
    this.#drawing.onpointerleave = () => this.#mark(this.#hovered, undefined);
    this.#drawing.onpointermove = (event) => {
      const weight = this.#weightAt(event);
      this.#mark(this.#hovered, weight);
      this.#drawing.style.cursor = weight ? "pointer" : "";
    };
    this.#drawing.onclick = (event) => {
      const weight = this.#weightAt(event);
      if (weight) listeners.weightPicked(weight);
    };
  }

  show(look?: Look) {
    this.#look = look;
    this.#drawing.hidden = !look;
    if (!look || !this.#room.clientWidth) return;
    this.#build(look);
    this.#units.forEach((units, layer) => units.forEach((element, i) => look.drawUnit(element, layer, i)));
    for (const [weight, line] of this.#lines) {
      const { strength, state = "" } = look.line(weight);
      line.style.stroke = css(ofSign(strength), 0.15 + 0.8 * Math.abs(strength));
      line.style.strokeWidth = String(0.5 + 4.5 * strength ** 2);
      line.dataset.state = state;
    }
    this.#mark(this.#chosen, look.chosen);
    // A deep network is wider than a phone, so keep the unit that is being explained in sight.
    const focus = this.#drawing.querySelector<HTMLElement>(".focus");
    if (focus) this.#room.scrollLeft = focus.offsetLeft - this.#room.clientWidth / 2;
  }

  #build({ shape, activation, units }: Look) {
    const room = { width: this.#room.clientWidth, height: this.#room.clientHeight };
    const key = JSON.stringify([shape, activation, units, room]);
    if (key === this.#built) return;
    this.#built = key;
    const layout = (this.#layout = new Layout(shape, room, units === "maps" ? 22 : 38));
    // The room's height follows the layout only when that needs more, as it does for a wide layer.
    this.#room.style.setProperty("--tallest", String(Math.max(...shape)));
    Object.assign(this.#drawing.style, { width: `${layout.width}px`, height: `${layout.height}px` });
    this.#drawing.style.setProperty("--size", `${layout.size}px`);
    this.#room.dataset.units = units;

    this.#lines = layout.weights.map((weight) => {
      const name = `${weight.layer},${weight.unit},${weight.source}`;
      return [weight, svg("line", { ...layout.ends(weight), "data-weight": name })];
    });
    this.#units = shape.map((count, layer) =>
      Array.from({ length: count }, (_, unit) => {
        const element = el(units === "maps" ? "canvas" : "button", { class: "unit", tabindex: "-1" });
        Object.assign(element.style, { left: `${layout.x(layer)}px`, top: `${layout.y(layer, unit)}px` });
        element.dataset.unit = `${layer},${unit}`;
        if (units === "numbers") element.onclick = () => this.#listeners.unitPicked(layer, unit);
        return element;
      }),
    );
    const headings = shape.map((_, layer) => {
      const name = layer === 0 ? "input" : layout.gap < 56 ? String(layer) : `layer ${layer}`;
      const kind = layer === shape.length - 1 ? "softmax" : layer && layout.gap >= 56 ? activation : "";
      return el(
        "div",
        { class: "heading", style: `left: ${layout.x(layer)}px` },
        name,
        el("small", {}, kind),
      );
    });
    const lines = svg("svg", { "aria-hidden": "true" });
    lines.append(this.#hovered, this.#chosen, ...this.#lines.map(([, line]) => line));
    this.#mark(this.#hovered, undefined);
    this.#drawing.replaceChildren(lines, ...headings, ...this.#units.flat());
  }

  #weightAt({ clientX, clientY }: MouseEvent) {
    const { left, top } = this.#drawing.getBoundingClientRect();
    return this.#layout?.weightNear(clientX - left, clientY - top);
  }

  #mark(marker: SVGElement, weight?: Weight) {
    marker.style.display = weight ? "" : "none";
    if (!weight || !this.#layout) return;
    for (const [name, value] of Object.entries(this.#layout.ends(weight)))
      marker.setAttribute(name, `${value}`);
  }
}

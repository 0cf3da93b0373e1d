// Where a network's units and weights go on the page.
import type { Weight } from "../python/protocol.ts";

const HEADING = 46;
const GRAB_DISTANCE = 10;

export class Layout {
  readonly shape: number[];
  readonly width: number;
  readonly height: number;
  /** The side of a unit. */
  readonly size: number;
  /** The distance between layers. */
  readonly gap: number;
  #pitch: number;

  /** It grows beyond the room given, rather than let a unit be smaller than `leastSize`. */
  constructor(shape: number[], room: { width: number; height: number }, leastSize: number) {
    const tallest = Math.max(...shape);
    this.shape = shape;
    this.width = Math.max(room.width, shape.length * leastSize * 1.6);
    this.height = Math.max(room.height, HEADING + tallest * leastSize * 1.14);
    this.#pitch = Math.min(96, (this.height - HEADING) / tallest);
    this.size = Math.max(leastSize, Math.min(54, this.#pitch * 0.8, this.width / shape.length / 1.9));
    this.gap = (this.width - 2 * this.#edge) / (shape.length - 1);
  }

  get #edge() {
    return Math.max(this.size / 2 + 6, 26);
  }

  x(layer: number) {
    return this.#edge + layer * this.gap;
  }

  y(layer: number, unit: number) {
    return (this.height + HEADING) / 2 + (unit - (this.shape[layer] - 1) / 2) * this.#pitch;
  }

  get weights(): Weight[] {
    return this.shape.flatMap((units, layer) => {
      const sources = this.shape[layer - 1] ?? 0;
      return Array.from({ length: units * sources }, (_, i) => ({
        layer,
        unit: Math.floor(i / sources),
        source: i % sources,
      }));
    });
  }

  ends({ layer, unit, source }: Weight) {
    const [x1, x2] = [this.x(layer - 1) + this.size / 2, this.x(layer) - this.size / 2];
    return { x1, y1: this.y(layer - 1, source), x2, y2: this.y(layer, unit) };
  }

  /** Lines are too thin and too close to be hit, so the nearest one is meant. */
  weightNear(x: number, y: number): Weight | undefined {
    let [nearest, least]: [Weight | undefined, number] = [undefined, GRAB_DISTANCE];
    for (const weight of this.weights) {
      const { x1, y1, x2, y2 } = this.ends(weight);
      const distance = Math.abs((x2 - x1) * (y - y1) - (y2 - y1) * (x - x1)) / Math.hypot(x2 - x1, y2 - y1);
      if (x >= x1 && x <= x2 && distance < least) [nearest, least] = [weight, distance];
    }
    return nearest;
  }
}

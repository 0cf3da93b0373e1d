// The points over the network's boundary. A pointer or the arrow keys can touch any place in it.
import { byId, el } from "../dom.ts";
import type { PlaneFrame, Point, Scatter } from "../python/protocol.ts";
import { CLASS_COLOURS, css, INK } from "./colours.ts";
import { paint } from "./heatmap.ts";

export type Place = [x0: number, x1: number];
const ARROWS: Record<string, Place> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, 1],
  ArrowDown: [0, -1],
};
const KEY_STRIDE = 0.05; // as a share of the reach

interface Listeners {
  touched(place: Place, dragging: boolean): void;
  released(): void;
}

export class Plane {
  #boundary = byId<HTMLCanvasElement>("boundary");
  #canvas = byId<HTMLCanvasElement>("scatter");
  #scatter?: Scatter;
  #marked?: Point;
  #cursor?: Place;

  constructor(listeners: Listeners) {
    const canvas = this.#canvas;
    new ResizeObserver(() => this.#draw()).observe(canvas);
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      listeners.touched(this.#placeOf(event), false);
    };
    canvas.onpointermove = (event) => {
      if (canvas.hasPointerCapture(event.pointerId)) listeners.touched(this.#placeOf(event), true);
    };
    canvas.onlostpointercapture = () => listeners.released();
    canvas.onblur = () => this.#moveCursor(undefined);
    canvas.onkeydown = (event) => {
      const [arrow, cursor] = [ARROWS[event.key], this.#cursor ?? ([0, 0] as Place)];
      if (!arrow && event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      const moved = (axis: number) => this.#within(cursor[axis] + arrow[axis] * KEY_STRIDE * this.#reach);
      if (arrow) return this.#moveCursor([moved(0), moved(1)]);
      listeners.touched(cursor, false);
      listeners.released();
    };
  }

  /** What touching the plane does; nothing, if undefined. */
  set use(use: "draw" | "pick" | undefined) {
    const keys = `Move with the arrow keys, and press Enter to ${use} a point.`;
    this.#canvas.dataset.use = use ?? "";
    this.#canvas.tabIndex = use ? 0 : -1;
    this.#canvas.role = use ? "application" : "img";
    this.#canvas.ariaLabel = `The points, over the network's boundary. ${use ? keys : ""}`.trim();
  }

  showBoundary(frame?: PlaneFrame) {
    this.#boundary.hidden = !frame;
    if (frame) paint(this.#boundary, frame.lead, (_, cell) => CLASS_COLOURS[frame.winner[cell]], 0.34);
  }

  showPoints(scatter?: Scatter, marked?: Point) {
    if (scatter === this.#scatter && marked === this.#marked) return;
    [this.#scatter, this.#marked] = [scatter, marked];
    const key = (label: string, i: number) =>
      el("li", { style: `--colour: ${css(CLASS_COLOURS[i])}` }, el("span", {}, label));
    const heldOut = scatter?.heldOut.length ? [el("li", { class: "ring" }, "held out")] : [];
    byId("classes").replaceChildren(...(scatter?.labels.map(key) ?? []), ...heldOut);
    this.#draw();
  }

  get #reach() {
    return this.#scatter?.reach ?? 1;
  }

  #within(x: number) {
    return Math.max(-this.#reach, Math.min(this.#reach, x));
  }

  #placeOf({ offsetX, offsetY }: PointerEvent): Place {
    const fromPixels = (pixels: number) => ((2 * pixels) / this.#canvas.clientWidth - 1) * this.#reach;
    return [this.#within(fromPixels(offsetX)), this.#within(-fromPixels(offsetY))];
  }

  #moveCursor(place?: Place) {
    this.#cursor = place;
    this.#draw();
  }

  #draw() {
    const side = (this.#canvas.width = this.#canvas.height = this.#canvas.clientWidth * devicePixelRatio);
    const pen = this.#canvas.getContext("2d");
    if (!pen || !this.#scatter) return;
    const { training, heldOut } = this.#scatter;
    const size = side / (training.length > 1000 ? 200 : training.length > 100 ? 115 : 80);
    const circle = ([x0, x1]: Point | Place, radius: number, fill: string, stroke: string, width: number) => {
      pen.beginPath();
      pen.arc(
        (side * (1 + x0 / this.#reach)) / 2,
        (side * (1 - x1 / this.#reach)) / 2,
        radius,
        0,
        2 * Math.PI,
      );
      Object.assign(pen, { fillStyle: fill, strokeStyle: stroke, lineWidth: width });
      pen.fill();
      pen.stroke();
    };
    for (const point of heldOut)
      circle(point, side / 160, "#fffa", css(CLASS_COLOURS[point[2]], 0.8), side / 380);
    for (const point of training) circle(point, size, css(CLASS_COLOURS[point[2]]), "white", size / 4);
    if (this.#marked)
      circle(this.#marked, side / 36, css(CLASS_COLOURS[this.#marked[2]]), css(INK), side / 100);
    if (this.#cursor) circle(this.#cursor, side / 30, "transparent", css(INK), side / 250);
  }
}

// Training and held-out loss against the epoch.
import { byId, svg } from "../dom.ts";
import type { Losses } from "../python/protocol.ts";
import { format } from "./notation.ts";

const MARGIN = { left: 34, right: 6, top: 8, bottom: 20 };
const MOST_POINTS = 600;

/** The least of 1, 1.5, 2, 3, 4, 6, 8, 10, 15, ... that is at least `value`. */
function roundUp(value: number): number {
  const decade = 10 ** Math.floor(Math.log10(value));
  return decade * ([1, 1.5, 2, 3, 4, 6, 8].find((step) => step * decade >= value) ?? 10);
}

export class Chart {
  #svg = byId<SVGSVGElement>("chart");
  #losses: Losses[] = [];

  constructor() {
    new ResizeObserver(() => this.show(this.#losses)).observe(this.#svg);
  }

  show(losses: Losses[]) {
    this.#losses = losses;
    const { clientWidth: width, clientHeight: height } = this.#svg;
    if (!width) return;
    const stride = 2 ** Math.max(0, Math.ceil(Math.log2(losses.length / MOST_POINTS))); // doubling keeps it still
    const rows = losses.filter((_, i) => i % stride === 0 || i === losses.length - 1);
    const values = rows.flatMap(([, ...both]) => both).filter(Number.isFinite);
    const top = roundUp(Math.max(values.length ? 1e-6 : 1, ...values));
    const end = Math.max(10, rows.at(-1)?.[0] ?? 0);
    const x = (epoch: number) => MARGIN.left + (epoch / end) * (width - MARGIN.left - MARGIN.right);
    const y = (loss: number) => MARGIN.top + (1 - loss / top) * (height - MARGIN.top - MARGIN.bottom);
    const curve = (column: 1 | 2, name: string) => {
      const points = rows.map((row) => `${x(row[0])},${y(row[column] <= top ? row[column] : top)}`);
      return svg("polyline", { class: name, points: [points[0], ...points].join(" ") }); // one row is a dot
    };
    this.#svg.replaceChildren(
      ...[0, top / 2, top].flatMap((loss) => [
        svg("line", { x1: x(0), x2: x(end), y1: y(loss), y2: y(loss) }),
        svg("text", { x: x(0) - 6, y: y(loss) + 4, "text-anchor": "end" }, format(loss)),
      ]),
      svg("text", { x: x(0), y: height - 4 }, "0"),
      svg("text", { x: x(end), y: height - 4, "text-anchor": "end" }, `${end} epochs`),
      curve(2, "held-out"),
      curve(1, "training"),
    );
  }
}

// The network in training: each unit is a heat map of its value over the plane.
import type { PlaneFrame } from "../python/protocol.ts";
import { CLASS_COLOURS, ofSign } from "./colours.ts";
import { paint } from "./heatmap.ts";
import { boldness, type Look } from "./network.ts";

export function asMaps({ units, dead, w }: PlaneFrame, activation: string): Look {
  return {
    shape: units.map((layer) => layer.length),
    activation,
    units: "maps",
    drawUnit(element, layer, unit) {
      const palette = layer === units.length - 1 ? () => CLASS_COLOURS[unit] : ofSign;
      const isDead = dead[layer][unit] ?? false;
      paint(element as HTMLCanvasElement, units[layer][unit], palette, 0.8);
      element.classList.toggle("dead", isDead);
      element.title = `Layer ${layer}, unit ${unit}${isDead ? ": dead, off for every training point" : ""}`;
    },
    line: ({ layer, unit, source }) => ({ strength: boldness(w[layer][unit][source]) }),
  };
}

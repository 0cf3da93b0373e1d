// What the user can choose, and within which limits.
import type { Point } from "./python/protocol.ts";

export const PARTS = ["play", "step", "write", "pictures"] as const;
export type Part = (typeof PARTS)[number];

export const CHOICES = {
  data: ["spirals", "moons", "circles", "xor", "drawn", "csv"],
  points: [20, 40, 100, 200, 400, 800],
  noise: [0, 0.03, 0.07, 0.15, 0.3],
  activation: ["tanh", "relu", "sigmoid", "leaky_relu", "elu", "softplus", "swish", "identity"],
  rate: [0.001, 0.003, 0.01, 0.03, 0.05, 0.1, 0.3, 1, 3, 10],
  batch: [1, 5, 10, 20, 50, 100, 400],
};

export const MOST_LAYERS = 6;
export const MOST_SEED = 9999;
export const MOST_DRAWN = 600;
export const DRAWN_LABELS = ["class 0", "class 1", "class 2"];
/** Drawn points lie within ± this, the least reach of the plane in glue/frames.py. */
export const DRAWN_REACH = 1.25;
export const mostUnits = (part: Part) => (part === "pictures" ? 32 : 16);

export interface Settings {
  data: string;
  points: number;
  noise: number;
  drawn: Point[];
  layers: number[];
  activation: string;
  rate: number;
  batch: number;
  seed: number;
}

export function defaults(part: Part): Settings {
  const shared = { data: "spirals", points: 400, noise: 0.03, drawn: [], seed: 0 };
  return part === "pictures"
    ? { ...shared, layers: [20], activation: "tanh", rate: 0.05, batch: 20 }
    : { ...shared, layers: [8, 8], activation: "tanh", rate: 0.1, batch: 10 };
}

export const isToy = (settings: Settings) => settings.data !== "drawn" && settings.data !== "csv";

// The stages of one step, and how the network looks at each.
import type { Walk, Weight } from "../python/protocol.ts";
import { css, ofSign } from "../views/colours.ts";
import { boldness, type Look } from "../views/network.ts";
import { brief } from "../views/notation.ts";

export interface Stage {
  kind: "input" | "forward" | "loss" | "backward" | "move";
  layer: number;
}

export function stagesOf({ layers }: Walk): Stage[] {
  const last = layers.length - 1;
  const upwards = Array.from({ length: last }, (_, i) => i + 1);
  return [
    { kind: "input", layer: 0 },
    ...upwards.map((layer): Stage => ({ kind: "forward", layer })),
    { kind: "loss", layer: last },
    ...upwards.toReversed().map((layer): Stage => ({ kind: "backward", layer })),
    { kind: "move", layer: 0 },
  ];
}

export const nameOf = ({ kind, layer }: Stage) =>
  ({
    input: "The point goes in",
    forward: `Forward to layer ${layer}`,
    loss: "The loss",
    backward: `δ comes back to layer ${layer}`,
    move: "The weights move",
  })[kind];

const largest = (values: number[]) => Math.max(...values.map(Math.abs)) || 1;

/** Gradients span many sizes, and the small ones should still be seen. */
const lifted = (share: number) => Math.sign(share) * Math.sqrt(Math.abs(share));

/** The unit whose working says most, until the user picks another. */
export function mostTelling({ layers, y }: Walk, { kind, layer }: Stage): number {
  if (layer === layers.length - 1) return y.indexOf(1);
  const sizes = kind === "input" ? [] : layers[layer].delta.map(Math.abs);
  return Math.max(0, sizes.indexOf(Math.max(...sizes)));
}

/** As in the package's figures: forward, units show a and lines w; backward, δ and dw. */
export function asNumbers(
  walk: Walk,
  stage: Stage,
  focus: number,
  activation: string,
  chosen?: Weight,
): Look {
  const { layers } = walk;
  const returning = stage.kind === "backward" || stage.kind === "move";
  const hasDelta = (layer: number) => returning && layer > 0 && layer >= stage.layer;
  const largestDelta = largest(layers.flatMap(({ delta }) => delta));
  const largestGradient = largest(layers.flatMap(({ dw }) => dw.flat()));
  return {
    shape: layers.map(({ a }) => a.length),
    activation,
    units: "numbers",
    chosen,
    drawUnit(element, layer, unit) {
      const { a, delta } = layers[layer];
      const reached = returning || layer <= stage.layer;
      const value = hasDelta(layer) ? delta[unit] : a[unit];
      const depth = hasDelta(layer)
        ? lifted(Math.abs(value) / largestDelta)
        : Math.abs(value) / Math.max(1, largest(a));
      const tint = css(ofSign(value), reached && hasDelta(layer) === returning ? 0.6 * depth : 0);
      element.textContent = reached ? brief(value) : "";
      element.ariaLabel = `Layer ${layer}, unit ${unit}: ${element.textContent || "not reached"}`;
      element.style.setProperty("--tint", tint);
      element.dataset.shows = !reached ? "nothing" : hasDelta(layer) ? "delta" : returning ? "past" : "a";
      element.classList.toggle("focus", stage.kind !== "move" && layer === stage.layer && unit === focus);
    },
    line({ layer, unit, source }) {
      const { w, dw, movedW } = layers[layer];
      if (stage.kind === "move") return { strength: boldness(2 * movedW[unit][source]) };
      const strength = boldness(2 * w[unit][source]);
      if (stage.kind === "backward") {
        if (layer < stage.layer) return { strength, state: "waiting" };
        if (layer === stage.layer + 1 && source === focus) return { strength, state: "backward" };
        return { strength: 0.9 * lifted(dw[unit][source] / largestGradient) };
      }
      const flows = stage.kind === "forward" && layer === stage.layer && unit === focus;
      return { strength, state: flows ? "forward" : layer > stage.layer ? "waiting" : "" };
    },
  };
}

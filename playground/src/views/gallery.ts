// The first layer's weights as pictures, and the held-out pictures that the network gets most wrong.
import { byId, el } from "../dom.ts";
import type { GalleryFrame, Square } from "../python/protocol.ts";
import { INK, type Rgb } from "./colours.ts";
import { paint } from "./heatmap.ts";
import { percent } from "./notation.ts";

function picture(values: Square, description: string, palette?: () => Rgb) {
  const canvas = el("canvas", { role: "img", "aria-label": description });
  paint(canvas, values, palette);
  return canvas;
}

export function showGallery(frame?: GalleryFrame) {
  const maps = byId<HTMLInputElement>("only-changes").checked ? frame?.changes : frame?.weights;
  const weights = maps?.map((values, unit) => picture(values, `The weights of unit ${unit}`));
  const mistakes = frame?.mistakes.map(({ picture: pixels, truth, guess, confidence }) =>
    el(
      "li",
      {},
      picture(pixels, truth, () => INK),
      el("b", {}, truth),
      el("span", {}, guess),
      el("small", {}, percent(confidence)),
    ),
  );
  byId("weights").replaceChildren(...(weights ?? []));
  byId("mistakes").replaceChildren(...(mistakes ?? []));
}

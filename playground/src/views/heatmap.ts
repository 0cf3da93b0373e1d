import type { Square } from "../python/protocol.ts";
import { ofSign, type Rgb } from "./colours.ts";

type Palette = (value: number, cell: number) => Rgb;

/** A pixel for each value, from white at 0 to `depth` of its colour at ±127. CSS does the enlarging. */
export function paint(canvas: HTMLCanvasElement, values: Square, palette: Palette = ofSign, depth = 1) {
  const side = Math.sqrt(values.length);
  const image = new ImageData(side, side);
  values.forEach((value, cell) => {
    const colour = palette(value, cell);
    const strength = (depth * Math.abs(value)) / 127;
    for (let channel = 0; channel < 3; channel++) {
      image.data[4 * cell + channel] = 255 + strength * (colour[channel] - 255);
    }
    image.data[4 * cell + 3] = 255;
  });
  if (canvas.width !== side) canvas.width = canvas.height = side;
  canvas.getContext("2d")?.putImageData(image, 0, 0);
}

// Okabe and Ito's palette, as in the package's figures: blue is positive and orange negative.
export type Rgb = readonly [number, number, number];

export const CLASS_COLOURS: Rgb[] = [
  [0, 114, 178],
  [213, 94, 0],
  [0, 158, 115],
  [204, 121, 167],
  [230, 159, 0],
  [86, 180, 233],
];
export const INK: Rgb = [20, 24, 30];

export const css = (colour: Rgb, opacity = 1) => `rgb(${colour.join(" ")} / ${opacity})`;
export const ofSign = (value: number) => CLASS_COLOURS[value < 0 ? 1 : 0];

// Settings to and from the part of the address after "#". Code and CSV files never go there.
import type { Point } from "./python/protocol.ts";
import { CHOICES, DRAWN_LABELS, DRAWN_REACH, MOST_DRAWN, MOST_LAYERS, MOST_SEED, PARTS } from "./settings.ts";
import { defaults, isToy, mostUnits, type Part, type Settings } from "./settings.ts";

// A drawn point takes five characters: a byte for each coordinate in hexadecimal, then its class.
const DRAWN_POINT = new RegExp(`[0-9a-f]{4}[0-${DRAWN_LABELS.length - 1}]`, "g");
const toByte = (x: number) => Math.max(0, Math.min(255, Math.round((x / DRAWN_REACH + 1) * 127.5)));
const fromByte = (byte: number) => (byte / 127.5 - 1) * DRAWN_REACH;
const toHex = (x: number) => toByte(x).toString(16).padStart(2, "0");
const fromHex = (digits: string) => fromByte(parseInt(digits, 16));

/** The nearest coordinate that a link can hold, so that the link gives the very same run. */
export const snapped = (x: number) => fromByte(toByte(x));

function readDrawn(text: string): Point[] | undefined {
  const points = text.length <= 5 * MOST_DRAWN ? (text.match(DRAWN_POINT) ?? []) : [];
  if (points.join("") !== text) return undefined;
  return points.map((point) => [fromHex(point.slice(0, 2)), fromHex(point.slice(2, 4)), Number(point[4])]);
}

function readWhole(text: string, least: number, most: number): number | undefined {
  return /^\d+$/.test(text) && Number(text) >= least && Number(text) <= most ? Number(text) : undefined;
}

function readLayers(text: string, part: Part): number[] | undefined {
  const widths = text ? text.split("-").map((width) => readWhole(width, 1, mostUnits(part))) : [];
  return widths.length <= MOST_LAYERS && widths.every((width) => width !== undefined) ? widths : undefined;
}

function readSetting(name: keyof Settings, text: string, part: Part) {
  if (name === "layers") return readLayers(text, part);
  if (name === "drawn") return readDrawn(text);
  if (name === "seed") return readWhole(text, 0, MOST_SEED);
  return CHOICES[name].find((choice) => String(choice) === text);
}

/** A value that is not allowed gives way to the default, and its name is listed as `refused`. */
export function readAddress(hash: string) {
  const given = new URLSearchParams(hash.slice(1));
  const part = PARTS.find((name) => name === given.get("part")) ?? "play";
  const settings = defaults(part);
  const refused: string[] = [];
  for (const name of Object.keys(settings) as (keyof Settings)[]) {
    const text = given.get(name);
    if (text === null) continue;
    const value = readSetting(name, text, part);
    if (value === undefined) refused.push(name);
    else Object.assign(settings, { [name]: value });
  }
  // A link must not set the user's saved code running.
  const autoplay = given.has("autoplay") && (part === "play" || part === "pictures");
  return { part, settings, refused, autoplay };
}

/** Defaults are spelt out too, so that a link outlives a change of them. */
export function writeAddress(part: Part, settings: Settings): string {
  const { data, points, noise, layers, activation, rate, batch, seed } = settings;
  const drawn = settings.drawn.map(([x0, x1, label]) => `${toHex(x0)}${toHex(x1)}${label}`).join("");
  const values = {
    part,
    ...(part !== "pictures" && { data, ...(isToy(settings) && { points, noise }) }),
    layers: layers.join("-"),
    activation,
    rate,
    batch,
    seed,
    ...(data === "drawn" && { drawn }),
  };
  return `#${new URLSearchParams(Object.entries(values).map(([name, value]) => [name, String(value)]))}`;
}

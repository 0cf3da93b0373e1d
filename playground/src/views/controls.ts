// The settings' form.
import { byId, el, onClick } from "../dom.ts";
import { CHOICES, isToy, MOST_LAYERS, MOST_SEED, mostUnits, type Part, type Settings } from "../settings.ts";

const NAMES: Record<string, string> = { drawn: "draw your own", csv: "a CSV file" };
const MENUS = Object.keys(CHOICES) as (keyof typeof CHOICES)[];

/** The whole number in the box, brought within its limits; `otherwise` if the box is empty. */
export function wholeNumberIn(input: HTMLInputElement, otherwise: number): number {
  const typed = Number.isNaN(input.valueAsNumber) ? otherwise : Math.round(input.valueAsNumber);
  return (input.valueAsNumber = Math.max(Number(input.min), Math.min(Number(input.max), typed)));
}

export class Controls {
  #change: (changes: Partial<Settings>) => void;
  #layers: number[] = [];

  constructor(change: (changes: Partial<Settings>) => void) {
    this.#change = change;
    for (const name of MENUS) {
      const menu = byId<HTMLSelectElement>(name);
      menu.append(...CHOICES[name].map((value) => new Option(NAMES[value] ?? String(value), String(value))));
      menu.onchange = () => change({ [name]: CHOICES[name][menu.selectedIndex] });
    }
    const seed = byId<HTMLInputElement>("seed");
    seed.max = String(MOST_SEED);
    seed.onchange = () => change({ seed: wholeNumberIn(seed, 0) });
    onClick("add-layer", () => change({ layers: [...this.#layers, this.#layers.at(-1) ?? 4] }));
    onClick("remove-layer", () => change({ layers: this.#layers.slice(0, -1) }));
    onClick("clear-drawing", () => change({ drawn: [] }));
  }

  show(part: Part, settings: Settings) {
    for (const name of [...MENUS, "seed"] as const)
      byId<HTMLInputElement>(name).value = String(settings[name]);
    byId("toy-settings").hidden = !isToy(settings);
    byId("csv-settings").hidden = settings.data !== "csv";
    this.#layers = settings.layers;
    byId<HTMLButtonElement>("add-layer").disabled = settings.layers.length >= MOST_LAYERS;
    byId<HTMLButtonElement>("remove-layer").disabled = settings.layers.length === 0;

    // The boxes are kept where possible, so that the keyboard's focus is too.
    const widths = byId("widths");
    while (widths.children.length > settings.layers.length) widths.lastChild?.remove();
    settings.layers.forEach((units, i) => {
      const box = (widths.children[i] as HTMLInputElement) ?? widths.appendChild(this.#widthBox(i));
      box.max = String(mostUnits(part));
      box.valueAsNumber = units;
    });
  }

  #widthBox(i: number) {
    const box = el("input", { type: "number", min: "1", "aria-label": `Units in layer ${i + 1}` });
    box.onchange = () => this.#change({ layers: this.#layers.with(i, wholeNumberIn(box, this.#layers[i])) });
    return box;
  }
}

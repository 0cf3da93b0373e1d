// What the user has chosen so far, and the recipe for a run that follows from it.
import type { Data, Recipe, RunName, Table } from "./python/protocol.ts";
import { defaults, DRAWN_LABELS, type Part, type Settings } from "./settings.ts";

const RUN_OF: Record<Part, RunName> = { play: "points", step: "points", write: "own", pictures: "pictures" };

export class Choices {
  part: Part = "play";
  table?: Table & { name: string };
  /** The user's code as it was when they last ran it. Until then nothing of theirs runs. */
  code?: string;
  #forPoints = defaults("play");
  #forPictures = defaults("pictures");

  get run(): RunName {
    return RUN_OF[this.part];
  }

  get settings(): Settings {
    return this.part === "pictures" ? this.#forPictures : this.#forPoints;
  }

  get isDrawing(): boolean {
    return this.settings.data === "drawn" && (this.part === "play" || this.part === "write");
  }

  /** Undefined while a CSV file is wanted and none has been read. */
  get recipe(): Recipe | undefined {
    const { layers, activation, rate, batch, seed } = this.settings;
    const data = this.#data();
    return data && { data, layers, activation, rate, batch, seed, code: this.#codeToRun() };
  }

  #codeToRun() {
    return this.part === "write" ? this.code : undefined;
  }

  #data(): Data | undefined {
    const { data, points, noise, drawn } = this.settings;
    if (this.part === "pictures") return { kind: "fashion" };
    if (data === "csv") return this.table && { kind: "points", ...this.table };
    if (data !== "drawn") return { kind: "toy", name: data, points, noise };
    const classes = 1 + Math.max(1, ...drawn.map(([, , label]) => label));
    return { kind: "points", points: drawn, labels: DRAWN_LABELS.slice(0, classes) };
  }
}

// "One step, slowly": which point, stage, unit and weight are being looked at.
import { byId, el, onClick, setText } from "../dom.ts";
import type { Python } from "../python/client.ts";
import type { Frame, Problem, Walk, Weight } from "../python/protocol.ts";
import type { Trainer } from "../trainer.ts";
import { wholeNumberIn } from "../views/controls.ts";
import type { Look } from "../views/network.ts";
import type { Place } from "../views/plane.ts";
import { chainRule } from "./chain.ts";
import { asNumbers, mostTelling, nameOf, stagesOf } from "./stages.ts";
import { working } from "./working.ts";

const box = (name: string) => byId<HTMLInputElement>(`walk-${name}`);
const WEIGHT_BOXES = ["layer", "unit", "source"] as const;

export class Walker {
  #python: Python;
  #trainer: Trainer;
  #changed: () => void;
  #walk?: Walk;
  #problem?: Problem;
  /** The frame that the walk was last asked for. */
  #frame?: Frame;
  #generation?: number;
  #point?: number;
  #stage = 0;
  #focus?: number;
  #weightIsPicked = false;
  #weight: Weight = { layer: 1, unit: 0, source: 0 };

  constructor(python: Python, trainer: Trainer, changed: () => void) {
    this.#python = python;
    this.#trainer = trainer;
    this.#changed = changed;
    onClick("back", () => this.#goTo(this.#stage - 1));
    onClick("next", () => this.#next());
    box("point").onchange = () => void this.#ask(wholeNumberIn(box("point"), 0));
    for (const name of WEIGHT_BOXES) {
      box(name).onchange = () => this.pickWeight({ ...this.#weight, [name]: wholeNumberIn(box(name), 0) });
    }
    byId("working").onclick = ({ target }) => {
      const unit = (target as Element).closest("tr")?.querySelector("button")?.dataset.focus;
      if (unit === undefined) return;
      this.#goTo(this.#stage, Number(unit));
      byId("working").querySelector<HTMLElement>(`[data-focus="${unit}"]`)?.focus();
    };
  }

  get point() {
    return this.#walk && this.#trainer.scatter?.training[this.#walk.point];
  }

  pickNear([x0, x1]: Place) {
    const distances = this.#trainer.scatter?.training.map(([a, b]) => Math.hypot(a - x0, b - x1));
    if (distances) void this.#ask(distances.indexOf(Math.min(...distances)));
  }

  /** Show how a unit got its value: its δ on the way back, and otherwise its activation. */
  pickUnit(layer: number, unit: number) {
    if (!this.#walk) return;
    const stages = stagesOf(this.#walk);
    const here = stages[this.#stage];
    const returned = here.kind === "move" || (here.kind === "backward" && layer >= here.layer);
    const kind = layer === 0 ? "input" : returned ? "backward" : "forward";
    const index = stages.findIndex((stage) => stage.kind === kind && stage.layer === layer);
    this.#goTo(index, unit);
  }

  pickWeight(weight: Weight) {
    [this.#weight, this.#weightIsPicked] = [weight, true];
    void this.#showChainRule();
    this.#changed();
  }

  /** Fills in the equations, and gives the look of the network to go with them. */
  show(activation: string): Look | undefined {
    this.#keepUp();
    const walk = this.#walk;
    const stages = walk ? stagesOf(walk) : [];
    const stage = stages[this.#stage];
    byId<HTMLButtonElement>("next").disabled = !walk;
    byId<HTMLButtonElement>("back").disabled = !walk;
    byId("stages").replaceChildren(
      ...stages.map(({ kind }, i) => el("li", { "data-kind": kind, class: i <= this.#stage ? "done" : "" })),
    );
    setText("stage-name", walk ? nameOf(stage) : "One step");
    setText("next-text", stage?.kind === "move" ? "Keep this step" : "Next");
    if (!walk) {
      setText("working", this.#problem?.message ?? "");
      setText("chain", "");
      return undefined;
    }
    const focus = this.#focus ?? mostTelling(walk, stage);
    const weight = this.#fitWeight(walk);
    byId("working").replaceChildren(...working(walk, stage, focus, weight, activation));
    const marked = this.#weightIsPicked || stage.kind === "move" ? weight : undefined;
    return asNumbers(walk, stage, focus, activation, marked);
  }

  /** Ask for the walk again if the network has changed since the last time. */
  #keepUp() {
    const { frame, generation, isReady } = this.#trainer;
    if (generation !== this.#generation) {
      [this.#generation, this.#stage] = [generation, 0];
      this.#walk = this.#problem = this.#point = this.#focus = undefined;
    }
    if (isReady && frame !== this.#frame) {
      this.#frame = frame;
      void this.#ask(this.#point);
    }
  }

  /** With no point, Python takes the one that the network gets most wrong. */
  async #ask(point?: number) {
    if (!this.#trainer.isReady) return;
    const { generation } = this.#trainer;
    this.#point = point;
    const { value, problem } = await this.#python.call("walk", { run: "points", point });
    if (generation !== this.#trainer.generation) return;
    [this.#walk, this.#problem] = [value, problem];
    box("point").max = String((this.#trainer.scatter?.training.length ?? 1) - 1);
    box("point").value = String(value?.point ?? "");
    void this.#showChainRule();
    this.#changed();
  }

  async #showChainRule() {
    const walk = this.#walk;
    if (!walk) return;
    const weight = this.#fitWeight(walk);
    const { value } = await this.#python.call("nudge", { run: "points", point: walk.point, ...weight });
    if (value && walk === this.#walk) byId("chain").replaceChildren(...chainRule(walk, weight, value));
  }

  /** The chosen weight, or the nearest that this network has. */
  #fitWeight({ layers }: Walk): Weight {
    const layer = Math.min(this.#weight.layer, layers.length - 1);
    const most = {
      layer: layers.length - 1,
      unit: layers[layer].a.length - 1,
      source: layers[layer - 1].a.length - 1,
    };
    for (const name of WEIGHT_BOXES) {
      this.#weight[name] = Math.min(this.#weight[name], most[name]);
      Object.assign(box(name), { max: most[name], value: this.#weight[name] });
    }
    return { ...this.#weight };
  }

  #goTo(stage: number, focus?: number) {
    [this.#stage, this.#focus] = [Math.max(0, stage), focus];
    this.#changed();
  }

  async #next() {
    if (!this.#walk) return;
    if (this.#stage < stagesOf(this.#walk).length - 1) return this.#goTo(this.#stage + 1);
    this.#point = this.#walk.point;
    this.#goTo(0);
    await this.#trainer.keepStep(this.#point);
  }
}

// One run as the page knows it: its latest frame, its losses so far, and whether it is playing.
import type { Python } from "./python/client.ts";
import type { Frame, Losses, Problem, Recipe, Reply, RunName, Scatter } from "./python/protocol.ts";

const SECONDS_A_FRAME = 0.05;
const nextPaint = () => new Promise(requestAnimationFrame);

export class Trainer {
  frame?: Frame;
  scatter?: Scatter;
  losses: Losses[] = [];
  problem?: Problem;
  playing = false;
  /** Whether Python has yet to build the network that was last asked for. */
  starting = false;
  /** Counts the restarts, to tell replies about an earlier network. */
  generation = 0;

  #python: Python;
  #run: RunName;
  #changed: () => void;
  #recipe?: string;
  #looping = false;

  constructor(python: Python, run: RunName, changed: () => void) {
    this.#python = python;
    this.#run = run;
    this.#changed = changed;
  }

  get isReady() {
    return this.frame !== undefined && !this.starting;
  }

  get canTrain() {
    return this.isReady && !this.problem;
  }

  /** Start again, unless the present run already follows this recipe. */
  async follow(recipe: Recipe | undefined) {
    if (JSON.stringify(recipe ?? null) === this.#recipe) return;
    this.#recipe = JSON.stringify(recipe ?? null);
    const generation = ++this.generation;
    this.starting = true;
    this.problem = undefined;
    this.#changed();
    const reply = recipe ? await this.#python.call("start", { run: this.#run, ...recipe }) : {};
    if (generation !== this.generation) return;
    this.starting = false;
    this.losses = [];
    this.frame = undefined;
    this.scatter = reply.value?.scatter;
    this.#accept(reply);
    void this.#loop();
  }

  /** Make the next `follow` start again, whatever its recipe. */
  forget() {
    this.#recipe = undefined;
    this.generation++;
    this.playing = false;
  }

  setPlaying(playing: boolean) {
    this.playing = playing && (this.canTrain || this.starting);
    this.#changed();
    void this.#loop();
  }

  async step(seconds = 0) {
    if (this.canTrain) await this.#advance(this.#python.call("train", { run: this.#run, seconds }));
  }

  async keepStep(point: number) {
    await this.#advance(this.#python.call("keepStep", { run: this.#run, point }));
  }

  async #loop() {
    if (this.#looping) return;
    this.#looping = true;
    // Waiting for a paint also rests the run while its tab is hidden.
    while (this.playing && this.canTrain) await Promise.all([this.step(SECONDS_A_FRAME), nextPaint()]);
    this.#looping = false;
  }

  async #advance(asked: Promise<Reply<Frame>>) {
    const generation = this.generation;
    const reply = await asked;
    if (generation === this.generation) this.#accept(reply);
  }

  #accept({ value, problem }: Reply<Frame>) {
    this.frame = value ?? this.frame;
    this.losses.push(...(value?.losses ?? []));
    this.problem = value?.diverged ? { message: value.diverged } : problem;
    this.playing &&= this.canTrain;
    this.#changed();
  }
}

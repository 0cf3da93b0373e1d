// Joins the parts: every action changes the choices or a trainer, and `#draw` shows the result.
import { readAddress, writeAddress } from "./address.ts";
import { Choices } from "./choices.ts";
import { byId, onClick, setText } from "./dom.ts";
import { Python } from "./python/client.ts";
import type { Point, Problem, RunName, Scatter } from "./python/protocol.ts";
import { DRAWN_LABELS, DRAWN_REACH, MOST_DRAWN, type Part, type Settings } from "./settings.ts";
import { Trainer } from "./trainer.ts";
import { Chart } from "./views/chart.ts";
import { Controls } from "./views/controls.ts";
import { clearDiagnosis, showDiagnosis } from "./views/diagnosis.ts";
import { Pen } from "./views/drawing.ts";
import { showGallery } from "./views/gallery.ts";
import { asMaps } from "./views/maps.ts";
import { Network } from "./views/network.ts";
import { onPartChosen, showPart } from "./views/parts.ts";
import { Plane, type Place } from "./views/plane.ts";
import { showLoading, showTraining } from "./views/status.ts";
import { onUpload } from "./views/upload.ts";
import { Walker } from "./walk/walker.ts";
import { Writer } from "./write/writer.ts";

const loose = (training: Point[]): Scatter => ({
  training,
  heldOut: [],
  labels: DRAWN_LABELS,
  reach: DRAWN_REACH,
});

export class App {
  #choices = new Choices();
  /** Something to tell the user until their next change. */
  #notice = "";
  #shownProblem?: Problem;
  #python: Python = new Python({
    status: showLoading,
    stuck: (isStuck) => (byId("stuck").hidden = !isStuck),
    printed: (text) => this.#writer.print(text),
  });
  #trainers = { points: this.#train("points"), own: this.#train("own"), pictures: this.#train("pictures") };
  #controls = new Controls((changes) => this.#change(changes));
  #chart = new Chart();
  #pen = new Pen();
  #walker = new Walker(this.#python, this.#trainers.points, () => this.#draw());
  #writer = new Writer({
    edited: () => this.#trainers.own.setPlaying(false),
    submitted: () => void this.#runCode(),
  });
  #plane = new Plane({
    touched: (place, dragging) => this.#touch(place, dragging),
    released: () => this.#pen.stroke && this.#change({ drawn: this.#pen.lift() }),
  });
  #network = new Network({
    unitPicked: (layer, unit) => this.#walker.pickUnit(layer, unit),
    weightPicked: (weight) => {
      if (this.#choices.part !== "step") this.#open("step");
      this.#walker.pickWeight(weight);
      byId("chain-card").scrollIntoView({ block: "nearest" });
    },
  });

  constructor() {
    onClick("play", () => this.#playOrPause());
    onClick("step", () => this.#step());
    onClick("reset", () => this.#reset([this.#trainer]));
    onClick("stop", () => this.#stop());
    onClick("why", () => this.#askWhy());
    onClick("only-changes", () => this.#draw());
    onPartChosen((part) => this.#open(part));
    onUpload(this.#python, (name, { value, problem }) => {
      if (value) this.#choices.table = { ...value, name };
      this.#change({}, problem?.message ?? value?.notes.join(" "));
    });
    addEventListener("hashchange", () => this.#followAddress());
    this.#followAddress();
  }

  get #trainer() {
    return this.#trainers[this.#choices.run];
  }

  #train(run: RunName) {
    return new Trainer(this.#python, run, () => run === this.#choices.run && this.#draw());
  }

  #followAddress() {
    const { part, settings, refused, autoplay } = readAddress(location.hash);
    this.#trainer.setPlaying(false);
    this.#choices.part = part;
    if (autoplay) this.#trainer.forget();
    const names = new Intl.ListFormat("en-GB").format(refused);
    this.#change(settings, names && `The link's ${names} could not be used, so the default stands in.`);
    if (!autoplay) return;
    this.#trainer.setPlaying(true);
    scrollTo({ top: 0 });
  }

  #open(part: Part) {
    this.#trainer.setPlaying(false);
    this.#choices.part = part;
    history.pushState(null, "", writeAddress(part, this.#choices.settings));
    this.#change({});
  }

  #change(changes: Partial<Settings>, notice = "") {
    const { part, settings } = this.#choices;
    Object.assign(settings, changes);
    this.#notice = notice;
    history.replaceState(null, "", writeAddress(part, settings));
    showPart(part);
    this.#controls.show(part, settings);
    clearDiagnosis();
    if (Object.keys(changes).length) this.#writer.fade();
    if (part === "write") this.#writer.open();
    void this.#trainer.follow(this.#choices.recipe);
    this.#draw();
  }

  #reset(trainers: Trainer[], notice?: string) {
    for (const trainer of trainers) trainer.forget();
    this.#change({}, notice);
  }

  #stop() {
    this.#choices.code = undefined;
    this.#python.restart();
    this.#reset(Object.values(this.#trainers), "Your code was stopped and is kept. Training starts afresh.");
  }

  /** Builds a network around the editor's code, and checks it. Returns whether the code ran. */
  async #runCode() {
    const trainer = this.#trainers.own;
    this.#choices.code = this.#writer.code;
    this.#writer.clear();
    trainer.forget();
    const started = trainer.follow(this.#choices.recipe);
    const { generation } = trainer;
    this.#change({});
    await started;
    if (generation !== trainer.generation || !trainer.canTrain) return false;
    const reply = await this.#python.call("check", { run: "own" });
    if (generation !== trainer.generation) return false;
    this.#writer.showResult(reply);
    if (reply.problem) this.#choices.code = undefined; // so that the next Play tries it again
    return !reply.problem;
  }

  /** In the editor's part, nothing trains but the code on show. */
  async #withCode(action: (trainer: Trainer) => unknown) {
    const [{ part, code }, trainer] = [this.#choices, this.#trainer];
    const isStale = part === "write" && (code !== this.#writer.code || !trainer.isReady);
    this.#notice = "";
    if (isStale && !(await this.#runCode())) return;
    if (trainer === this.#trainer) await action(trainer);
  }

  #playOrPause() {
    if (this.#trainer.playing) return this.#trainer.setPlaying(false);
    if (this.#trainers.own.problem) this.#choices.code = undefined; // Play tries failed code afresh
    return this.#withCode((trainer) => trainer.setPlaying(true));
  }

  #step() {
    this.#trainer.setPlaying(false);
    return this.#withCode((trainer) => trainer.step());
  }

  #askWhy() {
    this.#trainer.setPlaying(false);
    return this.#withCode((trainer) => {
      const { generation } = trainer;
      const isCurrent = () => trainer === this.#trainer && generation === trainer.generation;
      const asked = this.#python.call("diagnose", { run: this.#choices.run });
      return showDiagnosis(asked.then((reply) => (isCurrent() ? reply : undefined)));
    });
  }

  #touch(place: Place, dragging: boolean) {
    if (this.#choices.part === "step" && !dragging) this.#walker.pickNear(place);
    if (!this.#choices.isDrawing) return;
    this.#pen.touch(this.#choices.settings.drawn, place, dragging);
    this.#draw();
  }

  /** What to do next, while there are no points to learn from. */
  #hint() {
    const { recipe, isDrawing } = this.#choices;
    const { frame, problem } = this.#trainer;
    if (!recipe) return "Choose a CSV file of two inputs and a label. Links do not carry files.";
    return isDrawing && !frame && problem && !recipe.code ? `Draw in the square. ${problem.message}` : "";
  }

  #draw() {
    const { part, settings, table, isDrawing } = this.#choices;
    const { frame, scatter, losses, problem, isReady } = this.#trainer;
    showTraining(this.#trainer, part === "write");
    byId<HTMLButtonElement>("why").disabled = !isReady;
    this.#chart.show(losses);

    const isInCode = part === "write" && problem?.line !== undefined;
    if (isInCode && problem !== this.#shownProblem) this.#writer.showResult({ problem });
    this.#shownProblem = problem;
    setText("notice", this.#notice || this.#hint() || (isInCode ? "" : (problem?.message ?? "")));
    if (part === "pictures") return showGallery(frame?.gallery);

    const maps = frame?.plane && asMaps(frame.plane, settings.activation);
    this.#network.show(part === "step" ? this.#walker.show(settings.activation) : maps);
    const drawn = this.#pen.stroke ?? (isDrawing && !(isReady && scatter) ? settings.drawn : undefined);
    this.#plane.use = part === "step" ? "pick" : isDrawing ? "draw" : undefined;
    this.#plane.showBoundary(frame?.plane);
    this.#plane.showPoints(drawn ? loose(drawn) : scatter, part === "step" ? this.#walker.point : undefined);
    byId("drawing-tools").hidden = !isDrawing;
    setText("drawn-count", `${(drawn ?? settings.drawn).length} of ${MOST_DRAWN} points`);
    const file = settings.data === "csv" ? table : undefined;
    setText("axes", file ? `${file.name}. Across: ${file.axes[0]}. Up: ${file.axes[1]}.` : "");
  }
}

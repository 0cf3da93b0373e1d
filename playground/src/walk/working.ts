// Each stage's equation: in general, then with one unit's numbers, then every unit's results.
import { el, type Content } from "../dom.ts";
import type { Walk, Weight } from "../python/protocol.ts";
import { equation, math, number, operand } from "../views/notation.ts";
import type { Stage } from "./stages.ts";

const say = (...words: Content[]) => el("p", {}, ...words);
const rule = (...formulas: string[]) => el("div", { class: "rule" }, ...formulas.map(math));
const product = (a: number, b: number) => el("span", { class: "term" }, operand(a, 3), "×", operand(b, 3));
const sum = (terms: Content[]) => terms.flatMap((term, i) => (i ? [" + ", term] : [term]));

/** A row for each unit. Pressing its number shows that unit's working. */
function results(columns: Record<string, number[]>, focus?: number, rowName = "unit") {
  const headings = Object.keys(columns).map((name) => el("th", { scope: "col" }, math(name)));
  const rows = Object.values(columns)[0].map((_, unit) => {
    const pressed = String(unit === focus);
    const pick = { "data-focus": `${unit}`, "aria-label": `Unit ${unit}`, "aria-pressed": pressed };
    const cells = Object.entries(columns).map(([name, values]) =>
      el("td", { "data-name": name }, number(values[unit])),
    );
    const heading = focus === undefined ? `${unit}` : el("button", pick, `${unit}`);
    return el("tr", {}, el("th", { scope: "row" }, heading), ...cells);
  });
  const head = el("thead", {}, el("tr", {}, el("th", { scope: "col" }, rowName), ...headings));
  return el("div", { class: "results" }, el("table", {}, head, el("tbody", {}, ...rows)));
}

function input({ x, layers: [{ a }] }: Walk, j: number) {
  return [
    say("The class subtracts 0.5 from each input, as it does from a pixel."),
    rule("a[0] = x − 0.5"),
    equation(`a[0]_${j}`, [number(x[j]), " − 0.5 = ", number(a[j])]),
    results({ x, "a[0]": a }, j),
  ];
}

function forward({ layers }: Walk, l: number, j: number, activation: string) {
  const { w, b, z, a } = layers[l];
  const isLast = l === layers.length - 1;
  const terms = w[j].map((weight, k) => product(weight, layers[l - 1].a[k]));
  const exp = (value: number) => el("span", { class: "term" }, "exp(", number(value), ")");
  const squashed = isLast
    ? [exp(z[j]), " / (", ...sum(z.map(exp)), ")"]
    : [`${activation}(`, number(z[j]), ")"];
  return [
    say(
      isLast
        ? "The last layer sums in the same way, and softmax turns its sums into probabilities."
        : "Each unit weighs the layer before, adds its bias, and applies the activation.",
    ),
    rule(`z[${l}] = w[${l}] a[${l - 1}] + b[${l}]`, `a[${l}] = ${isLast ? "softmax" : "φ"}(z[${l}])`),
    equation(`z[${l}]_${j}`, sum([...terms, operand(b[j], 3)]), number(z[j])),
    equation(`a[${l}]_${j}`, [...squashed, " = ", number(a[j])]),
    results({ [`z[${l}]`]: z, [`a[${l}]`]: a }, j),
  ];
}

function loss({ layers, y, loss }: Walk, l: number) {
  const [{ a }, truth] = [layers[l], y.indexOf(1)];
  return [
    say("The loss is small when the point's own class gets a probability near 1."),
    rule(`C = −log a[${l}]_${truth}`),
    equation("C", ["−log(", number(a[truth]), ") = ", number(loss)]),
    results({ [`a[${l}]`]: a, y }),
  ];
}

function outputDelta({ layers, y }: Walk, l: number, j: number) {
  const { a, delta } = layers[l];
  return [
    say("δ is how fast the loss grows with a unit's sum. At the output it is just the error."),
    rule(`δ[${l}] = a[${l}] − y`, `dw[${l}] = δ[${l}] (a[${l - 1}])^`),
    equation(`δ[${l}]_${j}`, [number(a[j]), " − ", number(y[j]), " = ", number(delta[j])]),
    results({ [`a[${l}]`]: a, y, [`δ[${l}]`]: delta }, j),
  ];
}

function hiddenDelta({ layers }: Walk, l: number, j: number, activation: string) {
  const [{ z, blame, slope, delta }, after] = [layers[l], layers[l + 1]];
  const terms = after.delta.map((value, i) => product(after.w[i][j], value));
  const back = `(w[${l + 1}])^ δ[${l + 1}]`;
  return [
    say("δ returns along the same weights, and is scaled by each unit's slope."),
    rule(`δ[${l}] = ${back} ⊙ φ′(z[${l}])`, `dw[${l}] = δ[${l}] (a[${l - 1}])^`),
    equation(
      `δ[${l}]_${j}`,
      ["(", ...sum(terms), ") × ", el("span", { class: "term" }, `${activation}′(`, number(z[j]), ")")],
      [number(blame[j]), " × ", operand(slope[j]), " = ", number(delta[j])],
    ),
    results({ [back]: blame, [`φ′(z[${l}])`]: slope, [`δ[${l}]`]: delta }, j),
  ];
}

function move({ layers, rate, loss, movedLoss }: Walk, { layer: l, unit: j, source: k }: Weight) {
  const { w, dw, movedW, b, db, movedB } = layers[l];
  const step = (name: string, before: number, gradient: number, after: number) =>
    equation(`new ${name}`, [
      number(before),
      " − ",
      number(rate),
      " × ",
      operand(gradient),
      " = ",
      number(after),
    ]);
  const into = `[${l}]_${j},k`;
  return [
    say("Every weight and bias takes a step against its gradient, scaled by the rate ε."),
    rule("w[l] ← w[l] − ε dw[l]", "b[l] ← b[l] − ε δ[l]"),
    step(`w[${l}]_${j},${k}`, w[j][k], dw[j][k], movedW[j][k]),
    step(`b[${l}]_${j}`, b[j], db[j], movedB[j]),
    el(
      "p",
      { class: "outcome" },
      "This point's loss goes from ",
      number(loss),
      " to ",
      number(movedLoss),
      ".",
    ),
    results({ [`w${into}`]: w[j], [`dw${into}`]: dw[j], [`new w${into}`]: movedW[j] }, undefined, "k"),
  ];
}

export function working(walk: Walk, stage: Stage, focus: number, weight: Weight, activation: string) {
  const { kind, layer } = stage;
  if (kind === "input") return input(walk, focus);
  if (kind === "forward") return forward(walk, layer, focus, activation);
  if (kind === "loss") return loss(walk, layer);
  if (kind === "move") return move(walk, weight);
  if (layer === walk.layers.length - 1) return outputDelta(walk, layer, focus);
  return hiddenDelta(walk, layer, focus, activation);
}

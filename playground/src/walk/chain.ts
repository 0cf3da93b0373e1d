// One weight's gradient twice over: by the chain rule, and by nudging the weight.
import { el, type Content } from "../dom.ts";
import type { Nudge, Walk, Weight } from "../python/protocol.ts";
import { equation, format, math, number, operand } from "../views/notation.ts";

const fraction = (above: Content[], below: Content[]) =>
  el("span", { class: "fraction" }, el("span", {}, ...above), el("span", {}, ...below));
const derivative = (of: string, by: string) => fraction([math(`∂${of}`)], [math(`∂${by}`)]);
const times = (factors: Content[]) => factors.flatMap((factor, i) => (i ? [" × ", factor] : [factor]));
const result = (value: number) => el("strong", {}, number(value, 6));

export function chainRule({ layers, y }: Walk, { layer: l, unit: j, source: k }: Weight, nudge: Nudge) {
  const [w, z, a] = [`w[${l}]_${j},${k}`, `z[${l}]_${j}`, `a[${l}]_${j}`];
  const [here, input, inputName] = [layers[l], layers[l - 1].a[k], `a[${l - 1}]_${k}`];
  const steps =
    l === layers.length - 1
      ? [
          times([derivative("C", z), derivative(z, w)]),
          math(`(${a} − y_${j}) × ${inputName}`),
          ["(", number(here.a[j]), " − ", number(y[j]), ") × ", operand(input)],
        ]
      : [
          times([derivative("C", a), derivative(a, z), derivative(z, w)]),
          math(`(Σ w[${l + 1}]_i,${j} δ[${l + 1}]_i) × φ′(${z}) × ${inputName}`),
          times([number(here.blame[j]), operand(here.slope[j]), operand(input)]),
        ];
  return [
    el(
      "div",
      { id: "by-chain-rule" },
      el("h3", {}, "By the chain rule"),
      equation(`d${w}`, ...steps, result(here.dw[j][k])),
    ),
    el(
      "div",
      { id: "by-nudging" },
      el("h3", {}, "By nudging it, with ", math("h"), ` = ${format(nudge.h)}`),
      equation(
        "slope",
        fraction([math("C(w + h) − C(w − h)")], [math("2h")]),
        fraction([number(nudge.above, 11), " − ", number(nudge.below, 11)], ["2 × ", number(nudge.h)]),
        result(nudge.slope),
      ),
    ),
  ];
}

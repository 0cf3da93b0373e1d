// What the gradient check found, or the error that kept it from finding anything.
import { el } from "../dom.ts";
import type { Check, Problem } from "../python/protocol.ts";
import { math, number } from "../views/notation.ts";

function row({ layer, wrong }: Check["layers"][number]) {
  const name = el("b", {}, `Layer ${layer}`);
  if (!wrong) return el("li", { class: "right" }, name, el("span", {}, "agrees with nudging"));
  const entry = math(`${wrong.name}[${layer}]_${wrong.entry.join(",")}`);
  const evidence = [
    "your ",
    entry,
    " is ",
    number(wrong.yours),
    ", but nudging gives ",
    number(wrong.nudged),
  ];
  return el("li", { class: "wrong" }, name, el("span", {}, ...evidence));
}

export function ofCheck({ checked, layers }: Check) {
  const first = layers.find(({ wrong }) => wrong);
  const heading = first
    ? el("h3", { class: "wrong" }, `Layer ${first.layer} is the first to go wrong on the way back`)
    : el(
        "h3",
        { class: "right" },
        `All ${checked} gradients checked are right. Press Play to train with them.`,
      );
  return [heading, el("ul", {}, ...layers.map(row))];
}

export function ofProblem({ message, line }: Problem) {
  return [el("h3", { class: "wrong" }, line ? `Line ${line}` : "It could not run"), el("pre", {}, message)];
}

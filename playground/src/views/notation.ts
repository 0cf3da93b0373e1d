// Numbers and formulas, typeset as in the package's figures.
import { el, type Content } from "../dom.ts";

export function format(value: number, digits = 3): string {
  if (!Number.isFinite(value)) return String(value).replace("Infinity", "∞").replace("-", "−");
  const rounded = Number(value.toPrecision(digits));
  const size = Math.abs(rounded);
  const text = size !== 0 && (size < 1e-3 || size >= 1e5) ? rounded.toExponential() : String(rounded);
  return text.replaceAll("-", "−").replace("+", "");
}

/** Short enough to fit inside a unit. */
export function brief(value: number): string {
  const size = Math.abs(value);
  return size >= 0.005 && size < 10 ? value.toFixed(2).replace("-", "−") : format(value, size < 1 ? 1 : 2);
}

export const percent = (share: number) => `${(100 * share).toFixed(1).replace(/\.0$/, "")}%`;

/** A rounded number that shows all its digits to the pointer. */
export const number = (value: number, digits = 4) =>
  el("data", { value: String(value), title: String(value) }, format(value, digits));

/** The same, in brackets if it is negative, to follow an operator. */
export const operand = (value: number, digits = 4) =>
  value < 0 ? el("span", {}, "(", number(value, digits), ")") : number(value, digits);

// A name, then perhaps [layer], then perhaps _index.
const SYMBOL = /([A-Za-zδεφ]+)(?:\[([^\]]+)\])?(?:_(\w+(?:,\w+)?))?/g;
const isVariable = (name: string) => name.length === 1 || name === "dw" || name === "db";

/** Typesets a formula as it would be typed: `z[2]_0 = w[2]_0,k a[1]_k`. A `^` is a transpose. */
export function math(formula: string): HTMLElement {
  const parts: Content[] = [];
  const plain = (text: string) =>
    text.split("^").flatMap((piece, i) => (i ? [el("sup", {}, "T"), piece] : [piece]));
  let end = 0;
  for (const match of formula.matchAll(SYMBOL)) {
    const [whole, name, layer, index] = match;
    parts.push(...plain(formula.slice(end, match.index)), isVariable(name) ? el("var", {}, name) : name);
    if (layer || index) {
      const above = layer ? ["[", layer === "l" ? el("var", {}, layer) : layer, "]"] : [];
      const scripts = [el("span", {}, ...above), el("span", {}, index ?? "")];
      parts.push(el("span", { class: "scripts" }, ...scripts));
    }
    end = match.index + whole.length;
  }
  return el("span", { class: "math" }, ...parts, ...plain(formula.slice(end)));
}

/** A row of working: `left = step = step`, with each step on a line of its own. */
export function equation(left: string, ...steps: (Content | Content[])[]): HTMLElement {
  const lines = steps.flatMap((step) => [el("span", {}, "="), el("span", {}, ...[step].flat())]);
  return el("div", { class: "equation" }, math(left), ...lines);
}

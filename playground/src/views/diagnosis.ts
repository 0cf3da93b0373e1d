// What `diagnose` says. Its kinds of finding are shown as they come, so a new one needs nothing here.
import { byId, el } from "../dom.ts";
import type { Diagnosis, Reply } from "../python/protocol.ts";

const sentence = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);

function finding({ kind, layers, evidence, advice }: Diagnosis["findings"][number]) {
  const place = layers.map((layer) => (layer ? `layer ${layer}` : "the input")).join(", ");
  return el(
    "article",
    { class: "finding" },
    el("h3", {}, el("span", { class: "kind" }, sentence(kind)), el("small", {}, place)),
    el("p", {}, sentence(evidence)),
    el("p", {}, el("b", {}, "Try: "), advice),
  );
}

function report({ epoch, findings, verdict, text }: Diagnosis) {
  return [
    ...(findings.length ? findings.map(finding) : [el("p", { class: "finding verdict" }, verdict)]),
    el(
      "details",
      {},
      el("summary", {}, `The whole report, at epoch ${epoch}`),
      el("pre", { tabindex: "0" }, text),
    ),
  ];
}

export function clearDiagnosis() {
  byId("diagnosis").replaceChildren();
}

/** `asked` gives undefined if the network has been replaced in the meantime. */
export async function showDiagnosis(asked: Promise<Reply<Diagnosis> | undefined>) {
  const panel = byId("diagnosis");
  panel.replaceChildren(el("p", { class: "finding verdict waiting" }, "Looking inside the network…"));
  panel.scrollIntoView({ block: "nearest" });
  const reply = await asked;
  if (!reply) return;
  const { value, problem } = reply;
  panel.replaceChildren(...(value ? report(value) : [el("p", { class: "finding" }, problem?.message ?? "")]));
  panel.scrollIntoView({ block: "nearest" });
}

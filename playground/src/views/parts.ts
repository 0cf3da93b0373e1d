// The page has one set of panels. Each says in `data-parts` which parts it belongs to.
import { PARTS, type Part } from "../settings.ts";
import { byId } from "../dom.ts";

export function onPartChosen(open: (part: Part) => void) {
  for (const part of PARTS) byId(`part-${part}`).onclick = () => open(part);
}

export function showPart(part: Part) {
  document.body.dataset.part = part;
  for (const name of PARTS) byId(`part-${name}`).ariaCurrent = name === part ? "page" : null;
  for (const panel of document.querySelectorAll<HTMLElement>("[data-parts]")) {
    panel.hidden = !panel.dataset.parts?.split(" ").includes(part);
  }
}

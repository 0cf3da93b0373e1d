export type Content = Node | string;

/** A new element. Strings become text, never markup, so users' words are safe to pass. */
export function el<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Record<string, string> = {},
  ...children: Content[]
): HTMLElementTagNameMap[Tag] {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

export function svg(tag: string, attributes: Record<string, string | number> = {}, text = ""): SVGElement {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.textContent = text;
  return element;
}

export function byId<Type extends Element = HTMLElement>(id: string): Type {
  const element = document.querySelector<Type>(`#${id}`);
  if (!element) throw new Error(`index.html has no #${id}`);
  return element;
}

export function onClick(id: string, action: () => unknown) {
  byId(id).addEventListener("click", () => void action());
}

/** Leaves equal text alone, or a screen reader would announce it again at every frame. */
export function setText(id: string, text: string) {
  const element = byId(id);
  if (element.textContent !== text) element.textContent = text;
}

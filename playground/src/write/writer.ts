// "Write it yourself": the editor, its drafts, and what came of running the code.
import { byId, onClick, setText } from "../dom.ts";
import type { Check, Reply } from "../python/protocol.ts";
import { keep, recall } from "./drafts.ts";
import type { Editor } from "./editor.ts";
import { STARTERS } from "./starters.ts";
import { ofCheck, ofProblem } from "./verdict.ts";

const MOST_PRINTED = 2000;

interface Listeners {
  edited: () => void;
  submitted: () => void;
}

export class Writer {
  #menu = byId<HTMLSelectElement>("starter");
  #editor?: Editor;
  #opened = false;

  #listeners: Listeners;

  constructor(listeners: Listeners) {
    this.#listeners = listeners;
    this.#menu.append(...Object.entries(STARTERS).map(([key, { name }]) => new Option(name, key)));
    const last = recall("starter");
    if (last && Object.hasOwn(STARTERS, last)) this.#menu.value = last;
    this.#menu.onchange = () => {
      keep("starter", this.#menu.value);
      this.#editor?.open(this.code);
      this.clear();
      listeners.edited();
    };
    onClick("start-again", () => this.#editor?.replace(STARTERS[this.#menu.value].code));
    onClick("check", listeners.submitted);
  }

  get code() {
    return recall(`code:${this.#menu.value}`) ?? STARTERS[this.#menu.value].code;
  }

  open() {
    if (this.#opened) return;
    this.#opened = true;
    import("./editor.ts").then(
      ({ Editor }) => {
        this.#editor = new Editor(byId("editor"), {
          edited: (code) => this.#edited(code),
          submitted: this.#listeners.submitted,
        });
        this.#editor.open(this.code);
      },
      () => setText("editor", "The editor could not be fetched. Reload the page to try again."),
    );
  }

  clear() {
    this.showResult({});
    setText("printed", "");
  }

  showResult({ value, problem }: Reply<Check>) {
    byId("verdict").classList.remove("stale");
    byId("verdict").replaceChildren(...(problem ? ofProblem(problem) : value ? ofCheck(value) : []));
    this.#editor?.mark(problem);
  }

  /** The result on show is about other code, or another network. */
  fade() {
    byId("verdict").classList.add("stale");
  }

  print(text: string) {
    setText("printed", (byId("printed").textContent + text).slice(0, MOST_PRINTED));
  }

  #edited(code: string) {
    byId("unsaved").hidden = keep(`code:${this.#menu.value}`, code);
    this.fade();
    this.#listeners.edited();
  }
}

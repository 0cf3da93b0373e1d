// CodeMirror, set up for Python. It is fetched only when its part is first opened.
import { defaultKeymap, history, historyKeymap, indentWithTab } from "@codemirror/commands";
import { python } from "@codemirror/lang-python";
import { bracketMatching, HighlightStyle, indentUnit, syntaxHighlighting } from "@codemirror/language";
import { lintGutter, setDiagnostics } from "@codemirror/lint";
import { EditorState, type Extension } from "@codemirror/state";
import { EditorView, keymap, lineNumbers } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import type { Problem } from "../python/protocol.ts";

const COLOURS = HighlightStyle.define([
  { tag: tags.keyword, color: "var(--blue)", fontWeight: "600" },
  { tag: tags.number, color: "var(--orange-text)" },
  { tag: [tags.comment, tags.string], color: "var(--faint)" },
  { tag: tags.definition(tags.variableName), fontWeight: "600" },
]);

interface Listeners {
  edited(code: string): void;
  submitted(): void;
}

export class Editor {
  #view: EditorView;
  #extensions: Extension;

  constructor(parent: HTMLElement, listeners: Listeners) {
    const submit = { key: "Mod-Enter", run: () => (listeners.submitted(), true) };
    this.#extensions = [
      [python(), indentUnit.of("    "), syntaxHighlighting(COLOURS), bracketMatching()],
      [lineNumbers(), lintGutter(), history(), EditorView.lineWrapping],
      keymap.of([submit, indentWithTab, ...defaultKeymap, ...historyKeymap]),
      EditorView.contentAttributes.of({ "aria-label": "Your backward function", "aria-describedby": "keys" }),
      EditorView.updateListener.of(({ docChanged }) => docChanged && listeners.edited(this.code)),
    ];
    this.#view = new EditorView({ parent });
  }

  get code() {
    return this.#view.state.doc.toString();
  }

  /** Another document, with its own history. */
  open(doc: string) {
    this.#view.setState(EditorState.create({ doc, extensions: this.#extensions }));
  }

  /** An edit, which can be undone. */
  replace(insert: string) {
    this.#view.dispatch({ changes: { from: 0, to: this.#view.state.doc.length, insert } });
  }

  mark(problem?: Problem) {
    const { state } = this.#view;
    const lines = problem?.line ? [state.doc.line(Math.min(problem.line, state.doc.lines))] : [];
    const marks = lines.map(({ from, to, text }) => ({
      from: from + text.length - text.trimStart().length,
      to,
      severity: "error" as const,
      message: problem?.message ?? "",
    }));
    this.#view.dispatch(setDiagnostics(state, marks));
  }
}

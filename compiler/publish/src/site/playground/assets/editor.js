// The editor for a spec. It is the only file that knows CodeMirror.

import {
  defaultKeymap,
  EditorState,
  EditorView,
  HighlightStyle,
  history,
  historyKeymap,
  indentWithTab,
  keymap,
  lineNumbers,
  lintGutter,
  setDiagnostics,
  syntaxHighlighting,
  tags,
  yaml,
} from "./vendor/codemirror.js";

/**
 * @typedef {object} Problem
 * @property {"error" | "warning"} severity
 * @property {string} message
 * @property {string} place
 * @property {{from: number, to: number} | null} range Null if it is in another file.
 */

// The site's own colours, so that the editor follows its theme.
const colours = HighlightStyle.define([
  { tag: tags.comment, color: "var(--quiet)" },
  { tag: tags.string, color: "var(--green)" },
  { tag: tags.propertyName, color: "var(--blue)" },
]);
const theme = EditorView.theme({
  "&": { height: "100%", fontSize: "0.8125rem" },
  "&.cm-focused": { outline: "2px solid var(--blue)", outlineOffset: "-2px" },
  ".cm-scroller": { fontFamily: "ui-monospace, monospace", lineHeight: "1.5" },
  ".cm-content": { caretColor: "var(--text)" },
  ".cm-gutters, .cm-tooltip": { color: "var(--quiet)", background: "var(--panel)", borderColor: "var(--line)" },
  ".cm-diagnostic": { maxWidth: "32rem", color: "var(--text)" },
});

// Left to itself, Chromium copies the selection's colour into a `style`, which the content security policy reports.
const typingOverSelection = EditorView.domEventHandlers({
  beforeinput({ inputType, data }, view) {
    if (inputType !== "insertText" || !data || view.state.selection.main.empty) return false;
    view.dispatch(view.state.replaceSelection(data), { userEvent: "input.type", scrollIntoView: true });
    return true;
  },
});

export class Editor {
  #view;
  #extensions;

  /**
   * @param {HTMLElement} parent
   * @param {() => void} onChange
   */
  constructor(parent, onChange) {
    this.#extensions = [
      lineNumbers(),
      lintGutter(),
      history(),
      keymap.of([...defaultKeymap, ...historyKeymap, indentWithTab]),
      yaml(),
      syntaxHighlighting(colours),
      theme,
      typingOverSelection,
      EditorView.contentAttributes.of({
        "aria-label": "Spec text. Press Escape, then Tab, to leave it.",
        tabindex: "0",
      }),
      EditorView.updateListener.of(({ docChanged }) => docChanged && onChange()),
    ];
    // In a shadow root CodeMirror needs no `<style>`, which the content security policy forbids.
    this.#view = new EditorView({ parent: parent.attachShadow({ mode: "open" }) });
  }

  get text() {
    return this.#view.state.doc.toString();
  }

  /**
   * Starts on another file, with nothing to undo.
   * @param {string} doc
   */
  open(doc) {
    this.#view.setState(EditorState.create({ doc, extensions: this.#extensions }));
  }

  /**
   * Replaces the text in a step that can be undone.
   * @param {string} insert
   */
  replace(insert) {
    this.#view.dispatch({ changes: { from: 0, to: this.#view.state.doc.length, insert } });
  }

  /** @param {Problem[]} problems */
  mark(problems) {
    const own = problems.flatMap(({ range, severity, message }) => (range ? [{ ...range, severity, message }] : []));
    this.#view.dispatch(setDiagnostics(this.#view.state, own));
  }

  /** @param {{from: number, to: number}} range */
  select({ from, to }) {
    const [anchor, head] = [from, to].map((offset) => Math.min(offset, this.#view.state.doc.length));
    this.#view.dispatch({ selection: { anchor, head }, scrollIntoView: true });
    this.#view.focus();
  }
}

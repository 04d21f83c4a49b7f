// A text editor that completes words.

const MOST_HINTS = 60;

/** `words` gives what can be completed, and `onRun` is called on Ctrl-Enter. */
export function createEditor(box, { mode, label, placeholder, words, onRun }) {
  const complete = (editor) => editor.showHint({ hint: () => hints(editor, words()), completeSingle: false });
  const editor = CodeMirror(box, {
    mode,
    placeholder,
    screenReaderLabel: label,
    lineNumbers: Boolean(mode),
    lineWrapping: true,
    matchBrackets: true,
    extraKeys: { "Ctrl-Enter": onRun, "Cmd-Enter": onRun, "Ctrl-Space": complete, Tab: false, "Shift-Tab": false },
  });
  editor.on("inputRead", (_, { origin }) => {
    const isWorthIt = /:|^[^?$].{2}/.test(wordAt(editor));
    if (origin === "+input" && isWorthIt && !editor.state.completionActive) complete(editor);
  });
  new ResizeObserver(() => editor.refresh()).observe(box);
  return editor;
}

function wordAt(editor) {
  const { line, ch } = editor.getCursor();
  return editor
    .getLine(line)
    .slice(0, ch)
    .match(/[?$']?[\p{L}\p{N}_:-]*$/u)[0];
}

/** The words that start with what is typed; then those with its prefix, if it has one, that hold the rest. */
function hints(editor, words) {
  const [typed, cursor] = [wordAt(editor), editor.getCursor()];
  const folded = typed.toLowerCase();
  const cut = folded.indexOf(":") + 1;
  const having = (test) => words.filter((word) => test(word.toLowerCase()));
  const list = new Set([
    ...having((word) => word.startsWith(folded)),
    ...having((word) => word.startsWith(folded.slice(0, cut)) && word.includes(folded.slice(cut))),
  ]);
  // A whole word is left alone, so that Enter starts a new line.
  if (words.includes(typed) && !typed.endsWith(":")) list.clear();
  return {
    list: [...list].slice(0, MOST_HINTS),
    from: CodeMirror.Pos(cursor.line, cursor.ch - typed.length),
    to: cursor,
  };
}

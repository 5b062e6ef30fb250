// What the toolbar's buttons do to a Markdown text. Each returns an edit, and changes nothing itself.

/**
 * @typedef {{text: string, from: number, to: number}} Selected a text, and the part of it that is selected
 * @typedef {object} Edit
 * @property {number} from
 * @property {number} to
 * @property {string} insert what replaces that range
 * @property {[number, number]} [select] the part of it to select; by default, the caret follows it
 */

/** @type {(selected: Selected) => Selected} */
function withoutSpaces({ text, from, to }) {
  while (from < to && /\s/.test(text[from])) from++;
  while (from < to && /\s/.test(text[to - 1])) to--;
  return { text, from, to };
}

// belowFrontMatter moves the selection out of the subject and the preview, which are plain text.
/** @type {(selected: Selected) => Selected} */
export function belowFrontMatter({ text, from, to }) {
  const start = /^\s*---[ \t]*\n(?:.*\n)*?---[ \t]*(?:\n|$)/.exec(text)?.[0].length ?? 0;
  return { text, from: Math.max(from, start), to: Math.max(to, start) };
}

// lineMarks matches the marks of a heading, a list's entry or a panel, which work only at the start of a line.
const lineMarks = /^(?:[ \t]*(?:#+|[->]|\d+\.) )*/;

/** @type {(selected: Selected) => Selected} */
function afterLineMarks({ text, from, to }) {
  const lineStart = text.slice(0, from).lastIndexOf("\n") + 1;
  const wordsStart = lineStart + lineMarks.exec(text.slice(lineStart))[0].length;
  return { text, from: Math.max(from, wordsStart), to: Math.max(to, wordsStart) };
}

// wrap puts a mark on both sides of the selection, or takes it away.
// Markdown ignores a mark that has a space inside it.
/** @type {(selected: Selected, mark: string, example: string) => Edit} */
export function wrap(selected, mark, example) {
  const { text, from, to } = afterLineMarks(withoutSpaces(selected));
  const words = text.slice(from, to);
  const stars = Math.min(
    /\**$/.exec(text.slice(Math.max(0, from - 3), from))[0].length,
    /^\**/.exec(text.slice(to))[0].length,
  );
  if (stars === mark.length || stars === 3) {
    return { from: from - mark.length, to: to + mark.length, insert: words, select: [0, words.length] };
  }
  const wrapLine = (line, index) => {
    const kept = index === 0 ? "" : lineMarks.exec(line)[0];
    return kept + line.slice(kept.length).replace(/\S(?:.*\S)?/, (inner) => mark + inner + mark);
  };
  const insert = (words || example).split("\n").map(wrapLine).join("\n");
  return { from, to, insert, select: [mark.length, insert.length - mark.length] };
}

// prefix starts each selected line with a mark, or takes it away if all have it.
/** @type {(selected: Selected, mark: string, example: string) => Edit} */
export function prefix(selected, mark, example) {
  const { text, from: first, to: last } = withoutSpaces(selected);
  const from = text.slice(0, first).lastIndexOf("\n") + 1;
  const to = last + /^.*/.exec(text.slice(last))[0].length;
  if (from === to) return { from, to, insert: mark + example, select: [mark.length, mark.length + example.length] };
  const lines = text.slice(from, to).split("\n");
  const hasMark = lines.every((line) => !line || line.startsWith(mark));
  const marked = lines.map((line) => line && (hasMark ? "" : mark) + line.replace(/^(#+|-) /, ""));
  return { from, to, insert: marked.join("\n") };
}

/** @type {(selected: Selected, insert: string) => Edit} */
export const inline = (selected, insert) => ({ ...withoutSpaces(selected), insert });

// block makes a paragraph of its own, by adding whichever blank lines are missing around it.
/** @type {(selected: Selected, paragraph: string, example?: string) => Edit} */
export function block({ text, from, to }, paragraph, example) {
  const before = from === 0 ? "" : "\n\n".slice(/\n*$/.exec(text.slice(Math.max(0, from - 2), from))[0].length);
  const after = "\n\n".slice(/^\n*/.exec(text.slice(to))[0].length);
  const insert = before + paragraph + after;
  const at = insert.indexOf(example);
  return { from, to, insert, select: example ? [at, at + example.length] : undefined };
}

// link completes an address as people type it, and keeps its words and address from ending the link early.
/** @type {(words: string, address: string) => string} */
export function link(words, address) {
  let target = address.trim();
  if (!/^(\$\{|\{\{|[a-z][a-z\d+-]*:)/i.test(target))
    target = (/^[^/]+@/.test(target) ? "mailto:" : "https://") + target;
  const escapes = { " ": "%20", "(": "%28", ")": "%29" };
  const outsideParams = (text, special, escape) =>
    text.replace(new RegExp(`(\\$\\{.*?\\}|\\{\\{.*?\\}\\})|${special}`, "g"), (char, param) => param ?? escape(char));
  const label = outsideParams(words.trim(), "[[\\]]", (char) => `\\${char}`);
  return `[${label}](${outsideParams(target, "[ ()]", (char) => escapes[char])})`;
}

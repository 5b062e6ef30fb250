// The editor is a plain text area, since input methods and phones know how to work with that.
// Behind it lies an invisible copy of its text, with a block for each line. The copy wraps
// in the same way, and so can show the line numbers and mark the line that has a mistake.

import { h } from "./dom.js";

/** @typedef {ReturnType<typeof editor>} Editor */

// editor calls onInput with the text, and with whether an input method has yet to finish a word.
export function editor(onInput) {
  const lines = h("div", { class: "lines", "aria-hidden": "true" });
  const area = h("textarea", {
    id: "source", spellcheck: "false", autocapitalize: "off", autocorrect: "off", autocomplete: "off",
  });
  const element = h("div", { class: "editor" }, h("div", {}, lines, area));
  let shown;
  let faulty = 0;

  function draw() {
    const texts = area.value.split("\n");
    while (lines.children.length > texts.length) lines.lastChild.remove();
    texts.forEach((text, i) => {
      const line = lines.children[i] ?? lines.appendChild(h("div", {}, new Text()));
      // Chromium ends a step of its undo whenever a node leaves the page, so the text node stays.
      if (line.firstChild.nodeValue !== text) line.firstChild.nodeValue = text;
      line.classList.toggle("bad", i + 1 === Math.min(faulty, texts.length));
    });
    area.scrollTop = 0; // the area has grown to fit its text
  }

  area.addEventListener("input", (event) => {
    draw();
    onInput(area.value, event instanceof InputEvent && event.isComposing);
  });
  area.addEventListener("compositionend", () => onInput(area.value, false));

  return {
    element,
    show({ name, text, readOnly, faultyLine = 0 }) {
      if (area.value !== text) area.value = text; // setting it needlessly would end an input method's word
      if (name !== shown) element.scrollTop = 0;
      shown = name;
      faulty = faultyLine;
      Object.assign(area, { readOnly, ariaLabel: name, ariaInvalid: String(faulty > 0) });
      draw();
    },
    /** @type {() => import("./markdown.js").Selected} */
    selected: () => ({ text: area.value, from: area.selectionStart, to: area.selectionEnd }),
    /** @param {import("./markdown.js").Edit} edit */
    apply({ from, to, insert, select = [insert.length, insert.length] }) {
      area.focus({ preventScroll: true });
      area.setSelectionRange(from, to);
      // Though deprecated, this is the only way to change the text that the browser's undo knows of.
      if (!document.execCommand(insert ? "insertText" : "delete", false, insert)) {
        area.setRangeText(insert);
        area.dispatchEvent(new Event("input"));
      }
      area.setSelectionRange(from + select[0], from + select[1]);
    },
    goTo(line) {
      const at = area.value.split("\n", line - 1).reduce((sum, text) => sum + text.length + 1, 0);
      area.focus({ preventScroll: true });
      area.setSelectionRange(at, at);
      lines.children[line - 1]?.scrollIntoView({ block: "center" });
    },
  };
}

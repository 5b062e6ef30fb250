// The buttons and shortcuts that write Markdown into an editor.

import { h, icon, patch } from "./dom.js";
import { t } from "./i18n.js";
import { belowFrontMatter, block, inline, link, prefix, wrap } from "./markdown.js";
import { ask, field, onButton } from "./widgets.js";

/** @import { Editor } from "./editor.js" */
/** @import { Edit, Selected } from "./markdown.js" */

// Each goes with Ctrl, or with Command on an Apple device.
const shortcuts = {
  bold: "B",
  italic: "I",
  link: "K",
  button: "Shift+2",
  heading: "Shift+1",
  list: "Shift+8",
  table: "Shift+5",
  image: "Shift+6",
};
const isApple = /Mac|iPhone|iPad/.test(navigator.platform);

/** @type {(event: KeyboardEvent) => string | undefined} */
function toolFor(event) {
  if (event.isComposing || event.altKey || !(isApple ? event.metaKey : event.ctrlKey)) return undefined;
  // A letter goes by what the key types, if that is Latin. A digit goes by its place, since Shift changes it.
  const key = /^[a-z]$/i.test(event.key) ? event.key.toUpperCase() : event.code.replace(/^(Key|Digit)/, "");
  return Object.keys(shortcuts).find((tool) => shortcuts[tool] === (event.shiftKey ? `Shift+${key}` : key));
}

// toolbar calls addImage to have someone choose a picture. That resolves to its path, or to nothing.
/**
 * @param {Editor} editor
 * @param {() => Promise<string | undefined>} addImage
 */
export function toolbar(editor, addImage) {
  const buttons = h("div", { class: "actions" });
  const menu = h("select", { id: "insert-param", "aria-label": t.insertParam });
  const element = h("div", { class: "tools", role: "group", "aria-label": t.formatting }, buttons, menu);
  let offered = { tools: [], params: [] };

  /** @type {(tool: "link" | "button", selected: Selected) => Promise<string | undefined>} */
  async function askLink(tool, { text, from, to }) {
    const value = text.slice(from, to).trim().replace(/\s+/g, " ");
    const words = h("input", { id: "link-words", required: true, autofocus: !value, autocomplete: "off", value });
    const address = h("input", {
      id: "link-address",
      required: true,
      autofocus: Boolean(value),
      list: "link-params",
      placeholder: "https://example.com",
      inputmode: "url",
      autocapitalize: "off",
      autocomplete: "off",
      spellcheck: "false",
    });
    const params = h(
      "datalist",
      { id: "link-params" },
      offered.params.map((param) => h("option", { value: param })),
    );
    const about = h("div", { class: "fields" }, field(t.linkWords, words), field(t.linkAddress, address), params);
    const agreed = await ask(t.tools[tool], about, [offered.params.length > 0 && t.linkHint], t.add, "primary");
    return agreed ? link(words.value, address.value) : undefined;
  }

  /** @type {Record<string, (selected: Selected) => Edit | Promise<Edit>>} */
  const tools = {
    bold: (selected) => wrap(selected, "**", t.examples.words),
    italic: (selected) => wrap(selected, "*", t.examples.words),
    heading: (selected) => prefix(selected, "# ", t.examples.heading),
    list: (selected) => prefix(selected, "- ", t.examples.words),
    table: (selected) => block({ ...selected, from: selected.to }, t.examples.table, t.examples.column),
    async link(selected) {
      const written = await askLink("link", selected);
      return written ? inline(selected, written) : undefined;
    },
    async button(selected) {
      const written = await askLink("button", selected);
      return written ? block(selected, written) : undefined;
    },
    async image(selected) {
      const path = await addImage();
      const at = editor.selected(); // the page can be used while the picture is on its way
      if (!path) return undefined;
      const place = at.text === selected.text ? selected : belowFrontMatter(at);
      return block({ ...place, from: place.to }, `![${t.examples.image}](/${path})`, t.examples.image);
    },
  };

  async function use(tool) {
    const edit = await tools[tool](belowFrontMatter(editor.selected()));
    if (edit) editor.apply(edit);
  }

  onButton(buttons, { tool: use });
  buttons.addEventListener("mousedown", (event) => event.preventDefault()); // so that a phone's keyboard stays open
  menu.addEventListener("change", () => {
    editor.apply({ ...editor.selected(), insert: menu.value });
    menu.value = "";
  });
  editor.element.addEventListener("keydown", (event) => {
    const tool = toolFor(event);
    if (!offered.tools.includes(tool)) return;
    event.preventDefault();
    use(tool);
  });

  return {
    element,
    /** @param {{tools: string[], params: string[]}} offer */
    show(offer) {
      offered = offer;
      element.hidden = !offer.tools.length && !offer.params.length;
      menu.hidden = !offer.params.length;
      patch(
        buttons,
        offer.tools.map((tool) =>
          h(
            "button",
            {
              "data-key": "tool",
              value: tool,
              class: "quiet",
              "aria-label": t.tools[tool],
              title: `${t.tools[tool]} (${isApple ? "⌘" : "Ctrl"}+${shortcuts[tool]})`,
            },
            icon(tool),
          ),
        ),
      );
      patch(
        menu,
        h("option", { value: "" }, t.insertParam),
        offer.params.map((param) => h("option", { value: param }, param)),
      );
    },
  };
}

export const allTools = Object.keys(shortcuts);

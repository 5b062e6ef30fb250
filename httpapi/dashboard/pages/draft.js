// What an author has changed and not yet published.

import { h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { browserStore } from "../lib/storage.js";
import { chooseImage } from "../lib/upload.js";
import { ask, field } from "../lib/widgets.js";

/** @import { Item, Session, ModelPage } from "../lib/types.js" */
/** @typedef {ReturnType<typeof drafts>} Drafts */

const blank = { text: "", file: "", edited: false, conflict: false };

// commentedOut returns a message file with every key commented out, so that each follows the original until it is
// translated.
const commentedOut = (messages) => `# ${t.messagesHint}\n\n${messages.replace(/^(?=[ \t]*[^\s#!])/gm, "#")}`;

// A draft is {text, on, original}: what was typed, the text in use when that began, and
// the file that the item translates. A text of null takes a translation away.
/** @param {Session} session */
export function drafts(session) {
  const store = browserStore("draft", session);
  const uploads = browserStore("upload", session); // data: URLs, by the names under which drafts show them

  const shownBy = (texts) => uploads.entries().filter(([name]) => texts.some((text) => text?.includes(name)));

  // The browser has little room, so uploads that no draft shows are deleted. That is done only as the page opens,
  // since until it is left, an undo may bring an image back.
  const shown = new Set(shownBy(store.entries().map(([, draft]) => draft.text)).map(([name]) => name));
  for (const [name] of uploads.entries()) {
    if (!shown.has(name)) uploads.delete(name);
  }

  // items returns a model's items, each with its draft if it has one. They include a footer that is yet to be
  // written, and the translations that are being added.
  /** @type {(modelPage: ModelPage) => Item[]} */
  function items(modelPage) {
    const all = [...modelPage.items];
    const has = (name) => all.some((item) => item.name === name);
    const brand = all.find(({ role }) => role === "brand");
    if (brand && !has(modelPage.footer))
      all.push({ ...brand, ...blank, name: modelPage.footer, original: modelPage.footer, role: "footer" });
    for (const [name, { original }] of store.entries()) {
      const at = all.findLastIndex((item) => original && item.original === original);
      if (at >= 0 && !has(name)) all.splice(at + 1, 0, { ...all[at], ...blank, name });
    }
    return all.map((item) => {
      let draft = item.editable && !modelPage.read_only ? store.get(item.name) : undefined;
      if (draft && (draft.text ?? "") === item.text && (item.text || draft.text === null)) {
        store.delete(item.name);
        draft = undefined;
      }
      return { ...item, draft, stale: draft && draft.on !== item.text };
    });
  }

  // changes returns the drafts as the service takes them, with the images that they bring.
  /** @type {(modelPage: ModelPage) => Record<string, ?string>} */
  function changes(modelPage) {
    const texts = items(modelPage)
      .filter((item) => item.draft)
      .map(({ name, draft }) => [name, draft.text]);
    return Object.fromEntries([...texts, ...shownBy(texts.map(([, text]) => text))]);
  }

  /** @type {(item: Pick<Item, "name" | "text" | "original">, text: ?string) => void} */
  const write = ({ name, text: on, original }, text) => store.set(name, { on, original, ...store.get(name), text });

  // published deletes the drafts that have been published. One that was changed meanwhile stays.
  /** @param {Item[]} list */
  function published(list) {
    for (const { name, draft } of list) {
      if (store.get(name)?.text === draft.text) store.delete(name);
      else if (store.get(name)) store.set(name, { ...store.get(name), on: draft.text ?? "" });
    }
  }

  // translate starts a translation of an item, and resolves to its name.
  /** @type {(modelPage: ModelPage, item: Item) => Promise<string | undefined>} */
  async function translate(modelPage, item) {
    const isMessages = item.role === "messages";
    const tag = h("input", {
      id: "language",
      required: true,
      autofocus: true,
      pattern: "([a-zA-Z]{2}|fil|yue)([\\-_][a-zA-Z]{4})?([\\-_][a-zA-Z]{2})?",
      autocapitalize: "off",
    });
    const effects = [isMessages ? t.translateMessages : t.translateEffect];
    const agreed = await ask(t.translate, field(t.language, tag), effects, t.add, "primary");
    if (!agreed) return undefined;
    const [language, ...rest] = tag.value.toLowerCase().split(/[-_]/);
    const suffix = [
      language,
      ...rest.map((part) => (part.length === 2 ? part.toUpperCase() : part[0].toUpperCase() + part.slice(1))),
    ].join("_");
    const name = item.original.replace(/(\.[^./]*)?$/, (extension) => `_${suffix}${extension}`);
    const text = item.draft?.text ?? item.text;
    if (!items(modelPage).some((one) => one.name === name))
      write({ name, text: "", original: item.original }, isMessages ? commentedOut(text) : text);
    return name;
  }

  // addImage has someone choose a picture, and resolves to the name by which a draft can show it.
  /** @type {(modelPage: ModelPage) => Promise<string | undefined>} */
  async function addImage(modelPage) {
    const upload = await chooseImage(modelPage.max_image);
    if (upload) uploads.set(upload.name, upload.text);
    return upload?.name;
  }

  return {
    items,
    changes,
    write,
    published,
    translate,
    addImage,
    upload: uploads.get,
    keep: (item) => store.set(item.name, { ...item.draft, on: item.text }),
    discard: (item) => store.delete(item.name),
    isSaved: () => store.unsaved.size + uploads.unsaved.size === 0,
  };
}

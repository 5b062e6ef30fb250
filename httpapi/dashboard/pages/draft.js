// What an author has changed and not yet published, and the two ways out for it.

import { perform, post } from "../lib/actions.js";
import { api } from "../lib/api.js";
import { diff } from "../lib/diff.js";
import { h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { kept } from "../lib/kept.js";
import { ask, field } from "../lib/widgets.js";
import { itemTitle } from "./history.js";

/** @import { Item, Session, Sheet } from "../lib/types.js" */

const hasItem = (sheet, name) => sheet.items.some((item) => item.name === name);

// A draft is {text, on, original}: what was typed, the text in use when that began, and
// the file that the item translates. A text of null takes a translation away.
/** @param {Session} session */
export function drafts(session) {
  const store = kept("draft", session);
  const addresses = kept("address", session);

  // items returns a model's, with the translations that are being added. Each may have a draft.
  /** @type {(sheet: Sheet) => Item[]} */
  function items(sheet) {
    const all = [...sheet.items];
    for (const [name, { original }] of store.entries()) {
      const at = all.findLastIndex((item) => original && item.original === original);
      if (at >= 0 && !hasItem(sheet, name)) all.splice(at + 1, 0, { ...all[at], name, text: "", file: "", edited: false, conflict: false });
    }
    return all.map((item) => {
      let draft = item.editable && !sheet.read_only ? store.get(item.name) : undefined;
      if (draft && (draft.text ?? "") === item.text && (item.text || draft.text === null)) draft = void store.delete(item.name);
      return { ...item, draft, stale: draft && draft.on !== item.text };
    });
  }

  const changed = (sheet) => items(sheet).filter((item) => item.draft);
  const changes = (list) => Object.fromEntries(list.map(({ name, draft }) => [name, draft.text]));
  /** @type {(item: Pick<Item, "name" | "text" | "original">, text: ?string) => void} */
  const write = ({ name, text: on, original }, text) => store.set(name, { on, original, ...store.get(name), text });

  const publish = (sheet, newParams, refresh) => perform(async () => {
    const list = changed(sheet);
    const others = [...new Set(list.flatMap((item) => item.models))].filter((model) => model !== sheet.model);
    const note = h("input", { id: "note", maxlength: 300, autofocus: true, autocomplete: "off" });
    const about = [h("div", { class: "diffs" }, list.map((item) => diff(itemTitle(item.name), item.text, item.draft.text))), field(t.note, note)];
    const effects = [t.publishEffect, others.length > 0 && t.alsoReaches(others.join(", ")), newParams.length > 0 && t.newParams(newParams.join(", "))];
    if (!(await ask(t.publishQuestion, about, effects, t.publish, "primary"))) return;
    const { version } = await post("v1/content", { base: sheet.version, changes: changes(list), note: note.value.trim() });
    await refresh().catch(() => {}); // the next poll tells of that
    for (const { name, draft } of list) {
      if (store.get(name)?.text === draft.text) store.delete(name);
      else if (store.get(name)) store.set(name, { ...store.get(name), on: draft.text ?? "" });
    }
    return t.didPublish(version);
  });

  const overrule = (sheet, { name, text }) => perform(async () =>
    t.didPublish((await post("v1/content", { base: sheet.version, changes: { [name]: text }, overrule: true })).version));

  // trial is the JSON text of what the preview shows.
  const sendTest = (sheet, trial) => perform(async () => {
    const to = h("input", { id: "test-to", type: "email", required: true, autofocus: true, value: addresses.get("test") });
    const effects = [t.testEffect, !session.admin && t.testTo(session.test_to?.join(", ")), sheet.paused && t.testPaused];
    if (!(await ask(t.sendTest, field(t.yourAddress, to), effects, t.send, "primary"))) return;
    addresses.set("test", to.value);
    await api("v1/content/test", { method: "POST", body: `{"to":${JSON.stringify(to.value)},${trial.slice(1)}` }).catch((error) => {
      throw error.status === 403 ? new Error(t.testTo(session.test_to?.join(", "))) : error;
    });
    return t.didTest(to.value);
  });

  // translate starts a translation as a copy of an item, and resolves to its name.
  async function translate(sheet, item) {
    const tag = h("input", { id: "language", required: true, autofocus: true, pattern: "([a-zA-Z]{2}|fil|yue)([\\-_][a-zA-Z]{4})?([\\-_][a-zA-Z]{2})?", autocapitalize: "off" });
    if (!(await ask(t.translate, field(t.language, tag), [t.translateEffect], t.add, "primary"))) return;
    const [language, ...rest] = tag.value.toLowerCase().split(/[-_]/);
    const suffix = [language, ...rest.map((part) => (part.length === 2 ? part.toUpperCase() : part[0].toUpperCase() + part.slice(1)))].join("_");
    const name = item.original.replace(/(\.[^./]*)?$/, (extension) => `_${suffix}${extension}`);
    if (!items(sheet).some((one) => one.name === name)) write({ name, text: "", original: item.original }, item.draft?.text ?? item.text);
    return name;
  }

  return {
    items, write, publish, overrule, sendTest, translate,
    changes: (sheet) => changes(changed(sheet)),
    keep: (item) => store.set(item.name, { ...item.draft, on: item.text }),
    discard: (item) => store.delete(item.name),
    isSaved: () => store.unsaved.size === 0,
  };
}

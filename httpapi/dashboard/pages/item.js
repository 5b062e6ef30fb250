// What stands above an item's text: its state, and what can be done about that.

import { diff } from "../lib/diff.js";
import { h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { chooseImage } from "../lib/upload.js";
import { ask, badge, button } from "../lib/widgets.js";
import { itemTitle } from "./history.js";
import { keepOverFile } from "./publish.js";

/** @import { Item, ModelPage } from "../lib/types.js" */
/** @import { Workbench } from "./workbench.js" */

// localeOf is "" for an item that is no translation.
/** @type {(item: Item) => string} */
export const localeOf = ({ name, original }) =>
  original
    ? name
        .slice(original.replace(/\.[^./]*$/, "").length + 1)
        .replace(/\.?[^.]*$/, "")
        .replaceAll("_", "-")
    : "";

/** @type {(item: Item) => string} */
export const textOf = (item) => item.draft?.text ?? item.text;

/** @type {(item: Item, modelPage: ModelPage) => boolean} */
export const mayChange = (item, modelPage) => item.editable && !modelPage.read_only;

// markOf returns the classes that put a dot on the tab or link of an item that needs attention.
/** @type {(item: Item, faultyFile?: string) => string | undefined} */
export function markOf(item, faultyFile) {
  const marks = { bad: faultyFile === item.name, warn: item.conflict || item.stale, busy: item.draft };
  const tone = Object.keys(marks).find((name) => marks[name]);
  return tone && `marked ${tone}`;
}

// paramsFor returns the tag that prints each param in an item. A footer's own tags show its template language.
/** @type {(item: Item, bench: Workbench) => string[]} */
export function paramsFor(item, bench) {
  const modelPage = bench.modelPage();
  const { kind } = modelPage.models.find(({ name }) => name === modelPage.model);
  if (["content", "messages", "image"].includes(item.role) || ["content", "caller"].includes(kind)) return [];
  const isGo = item.role === "footer" ? textOf(item).includes("{{") : kind === "go";
  const names = item.role === "footer" ? [] : bench.params(); // not every mail with this footer has them
  return [...names, ...(modelPage.markdown ? ["brand.name", "brand.url"] : [])].map((name) =>
    isGo ? `{{.${name}}}` : `\${${name}}`,
  );
}

/** @type {(item: Item, modelPage: ModelPage, ...offers: unknown[]) => unknown[]} */
export function aboutItem(item, modelPage, ...offers) {
  const { name } = item;
  const may = mayChange(item, modelPage);
  const others = item.models.filter((model) => model !== modelPage.model);
  const notice = (tone, text, ...rest) => h("div", { class: `notice ${tone}` }, text, rest);
  return [
    h(
      "div",
      { class: "actions" },
      h("code", { class: "muted" }, itemTitle(name)),
      item.edited && badge("good", t.edited),
      item.draft && !item.stale && button("discard", name, t.discard),
      may &&
        item.edited &&
        !item.draft &&
        (item.file || localeOf(item)) &&
        button("useFile", name, item.file ? t.useFile : t.remove),
      may && item.role === "image" && button("replace", name, t.replaceImage),
      offers,
    ),
    !item.editable
      ? notice("idle", t.othersToo)
      : others.length > 0 && notice("idle", t.alsoReaches(others.join(", "))),
    item.draft?.text === null && notice("warn", t.willBeRemoved),
    item.stale &&
      notice(
        "warn",
        t.staleDraft,
        diff(t.theirChange, item.draft.on, item.text),
        h("div", { class: "actions" }, button("keep", name, t.keepMine), button("discard", name, t.discard)),
      ),
    item.conflict &&
      notice(
        "warn",
        t.conflict,
        diff(t.fileInstead, item.text, item.file),
        may && !item.draft && h("div", { class: "actions" }, button("overrule", name, t.overrule)),
      ),
  ];
}

// itemActions returns the handlers for the buttons of aboutItem.
/** @type {(bench: Workbench) => Record<string, (name: string) => Promise<void>>} */
export function itemActions(bench) {
  const { draft } = bench;
  /** @type {(action: (item: Item) => unknown) => (name: string) => Promise<void>} */
  const onItem = (action) => async (name) => {
    await action(draft.items(bench.modelPage()).find((item) => item.name === name));
    bench.changed();
  };
  return {
    keep: onItem(draft.keep),
    discard: onItem(async (item) => {
      const changes = diff(itemTitle(item.name), item.draft.on, item.draft.text);
      const agreed = await ask(t.discardQuestion, changes, [], t.discard, "danger");
      if (agreed) draft.discard(item);
    }),
    overrule: onItem((item) => keepOverFile(bench.modelPage(), item)),
    useFile: onItem((item) => draft.write(item, item.file || null)),
    replace: onItem(async (item) => {
      const upload = await chooseImage(bench.modelPage().max_image);
      if (upload) draft.write(item, upload.text);
    }),
  };
}

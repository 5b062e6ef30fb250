// A model's texts, beside a preview that follows typing, the files and what others publish.

import { api, poll } from "../lib/api.js";
import { diff } from "../lib/diff.js";
import { h, href, patch } from "../lib/dom.js";
import { editor } from "../lib/editor.js";
import { t } from "../lib/i18n.js";
import { kept } from "../lib/kept.js";
import { letter } from "../lib/letter.js";
import { ask, badge, button, onButton } from "../lib/widgets.js";
import { drafts } from "./draft.js";
import { itemTitle } from "./history.js";
import { samplesForm } from "./samples.js";

/** @import { Item, Page, Session, Sheet } from "../lib/types.js" */

const typingPause = 200;

// localeOf is "" for an item that is no translation.
/** @type {(item: Item) => string} */
const localeOf = ({ name, original }) => (original ? name.slice(original.replace(/\.[^./]*$/, "").length + 1).replace(/\.?[^.]*$/, "").replaceAll("_", "-") : "");

function tabOf(item, chosen, fault) {
  const title = ["include", "messages"].includes(item.role) ? item.original.replace(/.*\/|\.[^.]*$/g, "") : t.roles[item.role];
  const marks = { bad: fault?.file === item.name, warn: item.conflict || item.stale, busy: item.draft };
  const tone = Object.keys(marks).find((name) => marks[name]);
  return h("button", { "data-key": "choose", value: item.name, title: itemTitle(item.name), class: tone && `marked ${tone}`, "aria-pressed": String(chosen) },
    title, localeOf(item) && h("small", {}, localeOf(item)));
}

/** @type {(item: Item, sheet: Sheet) => unknown[]} */
function noticesOf(item, sheet) {
  const others = item.models.filter((model) => model !== sheet.model);
  const notice = (tone, text, ...rest) => h("div", { class: `notice ${tone}` }, text, rest);
  return [
    !item.editable ? notice("idle", t.othersToo) : others.length > 0 && notice("idle", t.alsoReaches(others.join(", "))),
    item.draft?.text === null && notice("warn", t.willBeRemoved),
    item.stale && notice("warn", t.staleDraft, diff(t.theirChange, item.draft.on, item.text),
      h("div", { class: "actions" }, button("keep", "", t.keepMine), button("discard", "", t.discard))),
    item.conflict && notice("warn", t.conflict, diff(t.fileInstead, item.text, item.file),
      item.editable && !item.draft && !sheet.read_only && h("div", { class: "actions" }, button("overrule", "", t.overrule))),
  ];
}

/** @type {(session: Session) => Page} */
export function templatesPage(session) {
  const draft = drafts(session);
  const views = kept("view", session); // by model: the item and the locale
  const source = editor((text, composing) => {
    draft.write(chosen(), text);
    if (composing) clearTimeout(pause);
    else changed();
  });
  const samples = samplesForm(session, changed);
  const body = letter({ simulates: true });
  const models = h("select", { id: "model", "aria-label": t.model });
  const locales = h("select", { id: "locale", "aria-label": t.locale });
  const [offers, status, tabs, about, envelope, warnings] = ["actions offers", "status", "tabs", "about", "", "warnings"].map((name) => h("div", { class: name }));
  const preview = h("section", { class: "card preview" }, h("header", { class: "spread" }, envelope, locales), warnings, body.element);
  const element = h("div", { class: "workbench", hidden: true },
    h("header", { class: "heading" }, h("h1", {}, t.pages.templates), models, offers),
    status,
    h("section", { class: "card sources" }, tabs, about, source.element),
    preview,
    samples.element);
  status.role = "status";
  /** @type {Sheet} */
  let sheet;
  let mail = {}; // the last good preview
  let result = {}; // of the last trial, good or not
  let tried; // what that was of
  let pause;
  let trying = false;
  let turn = 0; // answers may come out of order

  const view = () => views.get(sheet.model) ?? {};
  const chosen = (items = draft.items(sheet)) => items.find(({ name }) => name === view().item) ?? items.find(({ role }) => role !== "subject") ?? items[0];
  const allLocales = () => result.locales ?? mail.locales ?? [];
  const locale = () => (allLocales().includes(view().locale) ? view().locale : "");
  const variables = () => result.variables ?? mail.variables ?? sheet.variables ?? [];

  function trial() {
    const rest = { model: sheet.model, locale: locale(), fixed: chosen()?.role === "content", changes: draft.changes(sheet) };
    return `{"params":${samples.json()},${JSON.stringify(rest).slice(1)}`;
  }

  function statusOf(items) {
    const { fault } = result;
    const count = items.filter((item) => item.draft).length;
    if (!fault) {
      if (sheet.read_only) return h("p", { class: "notice idle" }, t.readOnly);
      return h("p", { class: `notice ${count ? "busy" : "good"}` }, !count ? t.inUse(sheet.version) : draft.isSaved() ? t.unpublished(count) : t.draftUnsaved);
    }
    const words = t.faults[fault.kind] ?? t.faults.other;
    return h("div", { class: "notice bad" },
      fault.file && button("goTo", "", t.faultAt(itemTitle(fault.file), fault.line), "link"), words(fault.about), fault.message && h("samp", {}, fault.message));
  }

  function draw() {
    const items = draft.items(sheet);
    const item = chosen(items);
    const may = item?.editable && !sheet.read_only;
    const ready = !result.fault && items.some((one) => one.draft) && !items.some((one) => one.stale);
    element.hidden = false;
    patch(models, sheet.models.map(({ name }) => h("option", { value: name }, name)));
    patch(locales, new Option(t.defaultLocale, ""), allLocales().map((tag) => h("option", { value: tag }, tag)));
    for (const [select, value] of [[models, sheet.model], [locales, locale()]]) {
      if (select.value !== value) select.value = value;
    }
    locales.hidden = !allLocales().length;
    patch(offers,
      !sheet.read_only && h("a", { class: "button", href: href("history", { model: sheet.model }) }, t.history),
      h("button", { "data-key": "test", disabled: Boolean(result.fault) }, t.sendTest),
      !sheet.read_only && h("button", { "data-key": "publish", class: "primary", disabled: !ready }, `${t.publish}…`));
    patch(status, statusOf(items));
    patch(tabs, items.map((one) => tabOf(one, one === item, result.fault)));
    patch(about, !item ? h("p", { class: "notice idle" }, t.nothingToEdit) : [
      h("div", { class: "actions" },
        h("code", { class: "muted" }, itemTitle(item.name)), item.edited && badge("good", t.edited),
        item.draft && !item.stale && button("discard", "", t.discard),
        may && item.edited && !item.draft && button("useFile", "", item.file ? t.useFile : t.remove),
        may && item.original && button("translate", "", t.translate)),
      noticesOf(item, sheet)]);
    source.element.hidden = !item;
    if (item) {
      source.show({ name: item.name, text: item.draft?.text ?? item.text, readOnly: !may, faultyLine: result.fault?.file === item.name ? result.fault.line : 0 });
    }
    samples.show(sheet, variables());
    patch(envelope, h("h2", {}, mail.subject || t.noSubject), h("p", { class: "muted" }, sheet.from));
    const isCallers = sheet.models.find(({ name }) => name === sheet.model).kind === "caller";
    patch(warnings, isCallers && h("p", { class: "notice idle" }, t.callersContent),
      [...new Set([...(sheet.warnings ?? []), ...(mail.warnings ?? [])])].map((warning) => h("p", { class: "notice warn" }, warning)));
    preview.classList.toggle("outdated", Boolean(result.fault));
    body.element.hidden = isCallers || mail.html === undefined;
    if (!body.element.hidden) body.show(mail);
  }

  // render asks for one preview at a time, until it has that of the latest text.
  async function render() {
    while (!trying) {
      const { model, revision } = sheet;
      try {
        const text = trial();
        if (tried === revision + text) return;
        trying = true;
        const answer = await api("dashboard/preview", { method: "POST", body: text });
        if (model !== sheet.model) continue;
        [result, tried] = [answer, revision + text];
        if (!answer.fault) mail = answer;
      } catch (error) {
        if (!error.fault) throw error;
        [result, tried] = [{ fault: error.fault }, null];
        return;
      } finally {
        trying = false;
        draw();
      }
    }
  }

  function changed() {
    draw();
    clearTimeout(pause);
    pause = setTimeout(() => render().catch(() => {}), typingPause); // the next poll tries again, and tells
  }

  async function refresh(model, signal) {
    const mine = ++turn;
    const next = await api("dashboard/content", { query: { model }, signal });
    if (mine !== turn || !next.model) return;
    if (next.model !== sheet?.model) [mail, result, tried] = [{}, {}, null];
    sheet = { ...next, items: next.items ?? [] };
    draw();
    await render();
  }

  function choose(name) {
    const items = draft.items(sheet);
    const item = items.find((one) => one.name === name);
    if (!item) return;
    const isHidden = items.some((one) => one.original && one.original === item.original && localeOf(one) === view().locale);
    views.set(sheet.model, { item: name, locale: localeOf(item) || (isHidden ? "" : view().locale) });
    changed();
  }

  const thenRedraw = (action) => async () => {
    await action(chosen());
    changed();
  };
  onButton(element, {
    choose,
    goTo() {
      choose(result.fault.file);
      source.goTo(result.fault.line);
    },
    keep: thenRedraw(draft.keep),
    discard: thenRedraw(async (item) => {
      if (await ask(t.discardQuestion, diff(itemTitle(item.name), item.draft.on, item.draft.text), [], t.discard, "danger")) draft.discard(item);
    }),
    overrule: () => draft.overrule(sheet, chosen()),
    useFile: thenRedraw((item) => draft.write(item, item.file || null)),
    translate: thenRedraw(async (item) => choose(await draft.translate(sheet, item))),
    test: () => draft.sendTest(sheet, trial()),
    publish: thenRedraw(() => draft.publish(sheet, variables().filter((name) => !sheet.variables?.includes(name)), () => refresh(sheet.model))),
  });
  models.addEventListener("change", () => (location.hash = href("templates", { model: models.value })));
  locales.addEventListener("change", () => {
    views.set(sheet.model, { ...view(), locale: locales.value });
    changed();
  });

  return { element, show: (query, signal) => poll(signal, 1000, () => refresh(query.model, signal)) };
}

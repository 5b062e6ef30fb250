// What a workbench says of a draft: the mail that it makes, and what is wrong with it.

import { h, patch } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { mailViewer } from "../lib/viewer.js";
import { button } from "../lib/widgets.js";
import { itemTitle } from "./history.js";

/** @import { Fault, Preview, ModelPage } from "../lib/types.js" */

// faultNotice describes a mistake in plain words. It quotes the template engine only if those are missing or vague.
/** @type {(fault: Fault, tone: string) => HTMLElement} */
function faultNotice({ file, line, kind, about, message }, tone) {
  const isVague = !t.faults[kind] || (kind === "unclosed" && !about);
  return h(
    "div",
    { class: `notice ${tone}` },
    file && button("goTo", JSON.stringify([file, line]), t.faultAt(itemTitle(file), line), "link"),
    (t.faults[kind] ?? t.faults.other)(about),
    isVague && message && h("samp", {}, message),
  );
}

/** @type {(modelPage: ModelPage, result: Preview, changes: number, isSaved: boolean) => unknown} */
export function statusOf(modelPage, { fault, hints = [] }, changes, isSaved) {
  if (fault) return faultNotice(fault, "bad");
  const state = modelPage.read_only
    ? h("p", { class: "notice idle" }, t.readOnly)
    : h(
        "p",
        { class: `notice ${changes ? "busy" : "good"}` },
        !changes ? t.inUse(modelPage.version) : isSaved ? t.unpublished(changes) : t.draftUnsaved,
      );
  return [state, hints.map((hint) => faultNotice(hint, "warn"))];
}

/** @type {(modelPage: ModelPage, untranslated: Preview["untranslated"]) => unknown} */
function untranslatedNotice(modelPage, { subject, files = [], keys = [] } = {}) {
  const titleOf = (file) => t.roles[modelPage.items.find(({ name }) => name === file)?.role] ?? file;
  const parts = [subject && t.roles.subject, ...files.map(titleOf), ...keys].filter(Boolean);
  return (
    parts.length > 0 &&
    h(
      "p",
      { class: "notice warn untranslated" },
      t.untranslated(parts.join(", ")),
      subject && ` ${modelPage.markdown ? t.subjectInMarkdown : t.subjectInMessages}`,
    )
  );
}

/** @param {(locale: string) => void} onLocale */
export function previewPane(onLocale) {
  const body = mailViewer({ simulates: true });
  const select = h("select", { id: "locale", "aria-label": t.locale });
  const envelope = h("div");
  const warnings = h("div", { class: "warnings" });
  const element = h(
    "section",
    { class: "card preview" },
    h("header", { class: "spread" }, envelope, select),
    warnings,
    body.element,
  );
  select.addEventListener("change", () => onLocale(select.value));

  /** @param {{modelPage: ModelPage, mail: Preview, isOutdated: boolean, locales: string[], locale: string}} state */
  function show({ modelPage, mail, isOutdated, locales, locale }) {
    patch(
      select,
      new Option(t.defaultLocale, ""),
      locales.map((tag) => h("option", { value: tag }, tag)),
    );
    if (select.value !== locale) select.value = locale;
    select.hidden = !locales.length;
    patch(envelope, h("h2", {}, mail.subject || t.noSubject), h("p", { class: "muted" }, modelPage.from));
    const isCallers = modelPage.models.find(({ name }) => name === modelPage.model).kind === "caller";
    patch(
      warnings,
      isCallers && h("p", { class: "notice idle" }, t.callersContent),
      untranslatedNotice(modelPage, mail.untranslated),
      [...new Set([...(modelPage.warnings ?? []), ...(mail.warnings ?? [])])].map((warning) =>
        h("p", { class: "notice warn" }, warning),
      ),
    );
    element.classList.toggle("outdated", isOutdated);
    body.element.hidden = isCallers || mail.html === undefined;
    if (!body.element.hidden) body.show(mail);
  }

  return { element, show };
}

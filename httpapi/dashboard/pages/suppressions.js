// Who is not mailed, why, and since when.
// A token that is limited to some models can only look up a whole address, and changes nothing.

import { perform, post } from "../lib/actions.js";
import { api, poll } from "../lib/api.js";
import { h, href, patch } from "../lib/dom.js";
import { dateTime, t } from "../lib/i18n.js";
import { ask, badge, button, empty, facts, field, onButton, pager, steadyRows } from "../lib/widgets.js";

/** @import { Page, Query, Session, Suppression } from "../lib/types.js" */

const tones = { bounced: "bad", complained: "warn", unsubscribed: "idle", manual: "busy" };

/** @type {(entry: Suppression) => string} */
function scopeOf({ reason, list }) {
  if (list) return t.oneList(list);
  return ["bounced", "manual"].includes(reason) ? t.everySuppressing : t.everyList;
}

/** @type {(entry: Suppression & {key: string}, mayLift: boolean) => HTMLElement} */
function row(entry, mayLift) {
  const { address, reason, since, detail, message, key } = entry;
  const link = message && h("a", { href: href("messages", { id: message }) }, t.seeMessage);
  return h("li", { "data-key": key },
    badge(tones[reason], t.suppressedFor[reason]),
    h("strong", { class: "clip" }, address || t.erasedAddress),
    h("div", { class: "why muted" }, scopeOf(entry), detail && h("samp", {}, detail), link),
    h("time", { class: "muted" }, dateTime(since)),
    mayLift && address && button("lift", key, t.lift));
}

/** @type {(text?: string) => boolean} */
const isWholeAddress = (text = "") => /^[^@\s]+@[^@\s]+\.[^@\s.]+$/.test(text);

/** @type {(query: Query, signal: AbortSignal) => Promise<Suppression[]>} */
async function lookUp({ q, reason }, signal) {
  if (!isWholeAddress(q)) return [];
  const { suppressions } = await api("v1/suppressions", { query: { address: q, reason }, signal }).catch((error) => {
    if (error.status !== 422) throw error;
    return { suppressions: [] }; // it only looks like an address
  });
  return suppressions;
}

// An erased person's entries have no address to match a part against. Only the whole address finds them.
/** @type {(query: Query, signal: AbortSignal) => Promise<{suppressions: Suppression[], next?: string}>} */
async function searchAll(query, signal) {
  const { q, reason, cursor } = query;
  const { suppressions, next } = await api("v1/suppressions", { query: { q, reason, cursor }, signal });
  const erased = cursor ? [] : (await lookUp(query, signal)).filter((entry) => !entry.address);
  return { suppressions: [...erased.map((entry) => ({ ...entry, address: q })), ...suppressions], next };
}

/** @type {typeof searchAll} */
async function searchOne({ q }, signal) {
  const entries = await lookUp({ q }, signal);
  return { suppressions: entries.map((entry) => ({ ...entry, address: entry.address || q })) };
}

/** @type {(query: Query, session: Session) => HTMLElement} */
function nothingFound({ q }, { full }) {
  if (full) return empty(t.noSuppressions, t.suppressionsHelp);
  return isWholeAddress(q) ? empty(t.notSuppressed(q)) : empty(t.lookUpAddress, t.lookUpHelp);
}

/** @type {(session: Session) => Page} */
export function suppressionsPage(session) {
  const hint = session.full ? t.addressPart : t.wholeAddress;
  const search = h("input", {
    id: "part", type: "search", placeholder: hint, "aria-label": hint, autocapitalize: "off", spellcheck: "false",
  });
  const reason = h("select", { id: "reason", "aria-label": t.reason },
    new Option(t.allReasons, ""), Object.keys(tones).map((one) => new Option(t.suppressedFor[one], one)));
  const list = h("ul", { class: "suppressions" });
  const footer = h("div");
  const forgetful = !session.service.durable && h("p", { class: "notice warn" }, t.suppressionsInMemory);
  const element = h("div", { class: "split" },
    h("header", { class: "heading" }, h("h1", {}, t.pages.suppressions),
      session.full && h("div", { class: "actions offers" }, button("add", "", t.suppressButton)),
      h("div", { class: "filters" }, search, session.full && reason)),
    h("section", { class: "card index" }, forgetful, list, footer));
  let shown, refresh;

  const add = () => perform(async () => {
    const address = h("input", { id: "address", required: true, autocapitalize: "off" });
    const detail = h("input", { id: "detail" });
    const fields = [field(t.address, address), field(t.whyNote, detail)];
    const submit = () => post("v1/suppressions", { address: address.value, detail: detail.value });
    if (!(await ask(t.suppressQuestion, fields, [t.suppressEffect], t.suppress, "primary", submit))) return;
    await refresh();
    return t.didSuppress(address.value);
  });
  const lift = (key) => perform(async () => {
    const entry = shown.find((one) => one.key === key);
    const about = facts([
      [t.address, entry.address],
      [t.reason, t.suppressedFor[entry.reason]],
      [t.suppressedSince, dateTime(entry.since)],
    ]);
    if (!(await ask(t.liftQuestion, about, [t.liftEffects[entry.reason]], t.lift, "danger"))) return;
    const path = `v1/suppressions/${encodeURIComponent(entry.address)}`;
    await api(path, { method: "DELETE", query: { reason: entry.reason, list: entry.list } });
    await refresh();
    return t.didLift(entry.address);
  });
  onButton(element, { add, lift });
  element.addEventListener("change", () => {
    location.hash = href("suppressions", { q: search.value.trim(), reason: reason.value });
  });

  function show(query, signal) {
    search.value = query.q ?? "";
    reason.value = query.reason ?? "";
    refresh = async (steady) => {
      const page = await (session.full ? searchAll : searchOne)(query, signal);
      const fresh = page.suppressions.map((entry, i) => ({
        ...entry,
        key: [entry.address || i, entry.reason, entry.list].join(" "),
      }));
      shown = steadyRows(list, steady && shown, fresh, "key");
      patch(list, shown.map((entry) => row(entry, session.full)));
      patch(footer,
        !shown.length && nothingFound(query, session),
        session.full && pager(query.cursor, page.next, (cursor) => href("suppressions", { ...query, cursor })));
    };
    shown = null;
    poll(signal, query.q ? 15_000 : 3000, () => refresh(true));
  }

  return { element, show };
}

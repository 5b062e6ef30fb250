// Who is not mailed, why, and since when.

import { perform, post } from "../lib/actions.js";
import { api, poll } from "../lib/api.js";
import { h, href, patch } from "../lib/dom.js";
import { dateTime, t } from "../lib/i18n.js";
import { ask, badge, button, empty, facts, field, onButton, pager, steadyRows } from "../lib/widgets.js";

/** @import { Page, Query, Session, Suppression } from "../lib/types.js" */

const tones = { bounced: "bad", complained: "warn", unsubscribed: "idle", manual: "busy" };

/** @type {(entry: Suppression) => string} */
const scopeOf = ({ reason, list }) => (list ? t.oneList(list) : ["bounced", "manual"].includes(reason) ? t.everySuppressing : t.everyList);

/** @type {(entry: Suppression & {key: string}) => HTMLElement} */
function row(entry) {
  const { address, reason, since, detail, message, key } = entry;
  return h("li", { "data-key": key },
    badge(tones[reason], t.suppressedFor[reason]),
    h("strong", { class: "clip" }, address || t.erasedAddress),
    h("div", { class: "why muted" }, scopeOf(entry), detail && h("samp", {}, detail), message && h("a", { href: href("messages", { id: message }) }, t.seeMessage)),
    h("time", { class: "muted" }, dateTime(since)),
    address && button("lift", key, t.lift));
}

// An erased person's entries have no address to match a part against. Only the whole address finds them.
/** @type {(query: Query, signal: AbortSignal) => Promise<Suppression[]>} */
async function erasedEntries({ q, reason, cursor }, signal) {
  if (cursor || !/^[^@\s]+@[^@\s]+\.[^@\s.]+$/.test(q ?? "")) return [];
  const { suppressions } = await api("v1/suppressions", { query: { address: q, reason }, signal }).catch((error) => {
    if (error.status !== 422) throw error;
    return { suppressions: [] }; // it only looks like an address
  });
  return suppressions.filter((entry) => !entry.address).map((entry) => ({ ...entry, address: q }));
}

/** @type {(session: Session) => Page} */
export function suppressionsPage(session) {
  const search = h("input", { id: "part", type: "search", placeholder: t.addressPart, "aria-label": t.addressPart, autocapitalize: "off", spellcheck: "false" });
  const reason = h("select", { id: "reason", "aria-label": t.reason },
    new Option(t.allReasons, ""), Object.keys(tones).map((one) => new Option(t.suppressedFor[one], one)));
  const list = h("ul", { class: "suppressions" });
  const footer = h("div");
  const forgetful = !session.service.durable && h("p", { class: "notice warn" }, t.suppressionsInMemory);
  const element = h("div", { class: "split" },
    h("header", { class: "heading" }, h("h1", {}, t.pages.suppressions), h("div", { class: "actions offers" }, button("add", "", t.suppressButton)),
      h("div", { class: "filters" }, search, reason)),
    h("section", { class: "card index" }, forgetful, list, footer));
  let shown, refresh;

  const add = () => perform(async () => {
    const [address, detail] = [h("input", { id: "address", required: true, autocapitalize: "off" }), h("input", { id: "detail" })];
    const fields = [field(t.address, address), field(t.whyNote, detail)];
    const submit = () => post("v1/suppressions", { address: address.value, detail: detail.value });
    if (!(await ask(t.suppressQuestion, fields, [t.suppressEffect], t.suppress, "primary", submit))) return;
    await refresh();
    return t.didSuppress(address.value);
  });
  const lift = (key) => perform(async () => {
    const entry = shown.find((one) => one.key === key);
    const about = facts([[t.address, entry.address], [t.reason, t.suppressedFor[entry.reason]], [t.suppressedSince, dateTime(entry.since)]]);
    if (!(await ask(t.liftQuestion, about, [t.liftEffects[entry.reason]], t.lift, "danger"))) return;
    await api(`v1/suppressions/${encodeURIComponent(entry.address)}`, { method: "DELETE", query: { reason: entry.reason, list: entry.list } });
    await refresh();
    return t.didLift(entry.address);
  });
  onButton(element, { add, lift });
  element.addEventListener("change", () => (location.hash = href("suppressions", { q: search.value.trim(), reason: reason.value })));

  function show(query, signal) {
    [search.value, reason.value] = [query.q ?? "", query.reason ?? ""];
    refresh = async (steady) => {
      const page = await api("v1/suppressions", { query: { q: query.q, reason: query.reason, cursor: query.cursor }, signal });
      const entries = [...await erasedEntries(query, signal), ...page.suppressions];
      const fresh = entries.map((entry, i) => ({ ...entry, key: [entry.address || i, entry.reason, entry.list].join(" ") }));
      shown = steadyRows(list, steady && shown, fresh, "key");
      patch(list, shown.map(row));
      patch(footer,
        !shown.length && empty(t.noSuppressions, t.suppressionsHelp),
        pager(query.cursor, page.next, (cursor) => href("suppressions", { ...query, cursor })));
    };
    shown = null;
    poll(signal, query.q ? 15_000 : 3000, () => refresh(true));
  }

  return { element, show };
}

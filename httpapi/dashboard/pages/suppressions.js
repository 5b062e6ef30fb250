// Who is not mailed, why, and since when.

import { perform, post } from "../lib/actions.js";
import { api, poll } from "../lib/api.js";
import { h, href, patch } from "../lib/dom.js";
import { dateTime, t } from "../lib/i18n.js";
import { ask, badge, button, empty, facts, field, onButton, pager, steadyRows } from "../lib/widgets.js";

const tones = { bounced: "bad", complained: "warn", unsubscribed: "idle", manual: "busy" };

const scopeOf = ({ reason, list }) => (list ? t.oneList(list) : ["bounced", "manual"].includes(reason) ? t.everySuppressing : t.everyList);

function row(entry) {
  const { address, reason, since, detail, message, key } = entry;
  return h("li", { "data-key": key },
    badge(tones[reason], t.suppressedFor[reason]),
    h("strong", { class: "clip" }, address || t.erasedAddress),
    h("div", { class: "why muted" }, scopeOf(entry), detail && h("samp", {}, detail), message && h("a", { href: href("messages", { id: message }) }, t.seeMessage)),
    h("time", { class: "muted" }, dateTime(since)),
    address && button("lift", key, t.lift));
}

export function suppressionsPage(session) {
  const search = h("input", { id: "part", type: "search", placeholder: t.addressPart, "aria-label": t.addressPart, autocapitalize: "off", spellcheck: "false" });
  const reason = h("select", { id: "reason", "aria-label": t.reason },
    new Option(t.allReasons, ""), Object.keys(tones).map((one) => new Option(t.suppressedFor[one], one)));
  const list = h("ul", { class: "suppressions" });
  const footer = h("div");
  const element = h("div", { class: "split" },
    h("header", { class: "heading" }, h("h1", {}, t.pages.suppressions), h("div", { class: "actions offers" }, button("add", "", t.suppressButton)),
      h("div", { class: "filters" }, search, reason)),
    h("section", { class: "card index" }, list, footer));
  let shown, refresh;

  const add = () => perform(async () => {
    const [address, detail] = [h("input", { id: "address", required: true, autocapitalize: "off" }), h("input", { id: "detail" })];
    if (!(await ask(t.suppressQuestion, [field(t.address, address), field(t.whyNote, detail)], [t.suppressEffect], t.suppress, "primary"))) return;
    await post("v1/suppressions", { address: address.value, detail: detail.value });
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
      const fresh = page.suppressions.map((entry, i) => ({ ...entry, key: [entry.address || i, entry.reason, entry.list].join(" ") }));
      shown = steadyRows(list, steady && shown, fresh, "key");
      patch(list, shown.map(row));
      patch(footer,
        !shown.length && empty(t.noSuppressions, [t.suppressionsHelp, !session.service.durable && [" ", t.suppressionsInMemory]]),
        pager(query.cursor, page.next, (cursor) => href("suppressions", { ...query, cursor })));
    };
    shown = null;
    poll(signal, query.q ? 15_000 : 3000, () => refresh(true));
  }

  return { element, show };
}

// What the built-in inbox has received.

import { api, poll } from "../lib/api.js";
import { fileButtons, onFileButton } from "../lib/attachments.js";
import { h, href, icon, patch } from "../lib/dom.js";
import { dateTime, moment, number, t } from "../lib/i18n.js";
import { mailViewer } from "../lib/viewer.js";
import { empty, facts, pager, steadyRows } from "../lib/widgets.js";

function row(mail, query, current) {
  return h("li", { "data-key": mail.seq },
    h("a", { href: href("inbox", { ...query, mail: mail.seq }), "aria-current": mail.seq === current && "true" },
      h("strong", { class: "clip" }, [mail.to, mail.cc, mail.bcc].find((some) => some.length)?.join(", ")),
      h("time", { class: "muted" }, moment(mail.at)),
      h("span", { class: "subject clip" }, mail.subject || t.noSubject)));
}

function envelope(mail, back) {
  return [
    h("div", { class: "spread" },
      h("h2", {}, mail.subject || t.noSubject),
      h("a", { class: "button quiet narrow", href: back, "aria-label": t.close }, icon("close"))),
    facts([
      [t.from, mail.from],
      [t.to, mail.to.join(", ")],
      [t.cc, mail.cc.join(", ")],
      [t.bcc, mail.bcc.join(", ")],
      [t.received, dateTime(mail.at)],
      [t.attachments, fileButtons(mail)],
    ]),
  ];
}

export function inboxPage() {
  const count = h("span", { class: "muted" });
  const search = h("input", {
    id: "inbox-search", type: "search", placeholder: t.inboxSearch, "aria-label": t.inboxSearch,
  });
  const list = h("ul", { class: "rows arrivals" });
  const footer = h("div");
  const header = h("header");
  const body = mailViewer();
  const reader = h("section", { class: "card preview", hidden: true }, header, body.element);
  const index = h("section", { class: "card index" }, list, footer);
  const heading = h("header", { class: "heading" }, h("h1", {}, t.pages.inbox), count, search);
  const element = h("div", { class: "split inbox" }, heading, index, reader);
  let shown;
  let listing;
  let current;
  let mail;

  search.addEventListener("change", () => (location.hash = href("inbox", { q: search.value.trim() })));
  onFileButton(header, () => {
    const path = `dashboard/inbox/${mail.seq}`;
    return { mail, path, emlPath: `${path}/eml`, emlName: `${mail.seq}.eml` };
  });

  async function read(seq, signal) {
    mail = await api(`dashboard/inbox/${seq}`, { signal }).catch((error) => {
      if (error.status !== 404) throw error;
    });
    current = seq;
    reader.hidden = false;
    body.element.hidden = !mail;
    if (mail) body.show(mail);
  }

  /** @type {import("../lib/types.js").Page["show"]} */
  function show({ q, before, mail: chosen }, signal) {
    const query = { q, before };
    if (listing !== href("inbox", query)) {
      shown = null;
      listing = href("inbox", query);
      index.scrollTop = 0;
    }
    search.value = q ?? "";
    element.classList.toggle("open", Boolean(chosen));
    poll(signal, q ? 5000 : 1000, async () => {
      const { total, messages, next } = await api("dashboard/inbox", { query, signal });
      const wanted = Number(chosen) || (current ?? messages[0]?.seq);
      if (wanted !== current) await read(wanted, signal);
      shown = steadyRows(list, shown, messages, "seq");
      if (mail) patch(header, envelope(mail, listing));
      else patch(header, [empty(t.mailGone), h("a", { class: "button narrow", href: listing }, t.goBack)]);
      patch(count, t.inboxCount(number(total)));
      patch(list, shown.map((one) => row(one, query, current)));
      const nothingHere = !shown.length && (q ? empty(t.noMessages) : empty(t.inboxEmpty, t.inboxHelp));
      patch(footer, nothingHere, pager(before, next, (at) => href("inbox", { q, before: at })));
    });
  }

  return { element, show };
}

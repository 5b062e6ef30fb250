// The top of the overview: is mail getting through, if not why, and what can be done about it here?

import { h, href, icon } from "../lib/dom.js";
import { duration, moment, number, t } from "../lib/i18n.js";
import { lastRefusal } from "../lib/mail.js";
import { button } from "../lib/widgets.js";

// A concern's rank is its place here. The first rank that any has gives the title.
const ranks = ["stopped", "refused", "paused", "late", "note"];

export const age = (model, now) => (model.oldest ? Math.max(0, now - Date.parse(model.oldest)) : 0);

const isUnwell = (server) => server.health !== "ok";

function modelConcerns(model, { servers, now }, session) {
  const { name, hold } = model;
  const mail = (view, label) => h("a", { class: "button", href: href("messages", { model: name, view }) }, label);
  const waiting = () => model.waiting > 0 && mail("waiting", t.seeWaiting);
  const passed = model.servers.slice(0, model.via ? model.servers.indexOf(model.via) : undefined).map((one) => servers.find((s) => s.name === one)).filter(Boolean);
  const because = t.list(passed.map((server) => t.serverConcern[isUnwell(server) ? server.health : "account_refused"](server.name)));
  const wakes = session.full && passed.map((server) => button("wake", server.name, t.tryNow(server.name)));
  const concern = (rank, text, actions, quote) => ({ rank, text, actions, quote });

  const found = [];
  if (model.orphaned) {
    if (model.waiting) found.push(concern("stopped", t.orphanConcern(name), waiting()));
  } else if (model.paused) {
    found.push(concern("paused", t.pausedConcern(name, moment(model.paused.at), model.paused.by, number(model.waiting)), [button("resume", name, t.resume), waiting()]));
  } else if (!model.via) {
    found.push(concern("stopped", t.blockedConcern(name, because), [wakes, waiting()]));
  } else if (hold) {
    const words = hold.stopped ? t.stoppedConcern : t.lateConcern;
    found.push(concern(hold.stopped ? "stopped" : "late", words(name, duration(age(model, Date.parse(now))), t.reasons[hold.reason]), waiting(), hold.example && lastRefusal(hold.example)));
  }
  if (model.via && passed.length && !model.paused) found.push(concern("note", t.failoverConcern(name, model.via, because), wakes));
  if (model.undelivered && model.lost_lately > model.sent_lately) {
    found.push(concern(model.sent_lately ? "late" : "stopped", t.failingConcern(name, number(model.lost_lately)), mail("undelivered", t.seeUndelivered)));
  }
  if (model.capacity > 0 && model.waiting >= model.capacity) found.push(concern("refused", t.fullConcern(name), waiting()));
  for (const [cause, count] of Object.entries(model.refused)) found.push(concern("refused", t.refusedConcern(name, number(count), t.causes[cause])));
  return found.map((one) => ({ ...one, name }));
}

export function verdict(overview, session) {
  const concerns = overview.models.flatMap((model) => modelConcerns(model, overview, session));
  for (const { name, healthy } of overview.webhooks ?? []) if (!healthy) concerns.push({ rank: "note", name: `webhook ${name}`, text: t.webhookConcern(name) });
  for (const { name, healthy } of overview.mailboxes ?? []) if (!healthy) concerns.push({ rank: "note", name: `mailbox ${name}`, text: t.mailboxConcern(name) });
  concerns.sort((a, b) => ranks.indexOf(a.rank) - ranks.indexOf(b.rank));
  const flowing = overview.models.some(({ name, sent_lately: sent }) => sent > 0 && !concerns.some((c) => c.name === name && c.rank === "stopped"));
  const [tone, symbol, title] = {
    stopped: ["bad", "alert", flowing ? t.partlyStopped : t.stopped],
    refused: ["warn", "alert", t.refusing],
    paused: ["warn", "pause", t.partlyPaused],
    late: ["warn", "alert", t.partlyFlowing],
  }[concerns[0]?.rank] ?? (flowing ? ["good", "check", t.flowing] : ["idle", "check", t.quiet]);
  return [
    h("span", { class: `emblem ${tone}` }, icon(symbol)),
    h("div", {},
      h("h1", { "aria-live": "polite" }, title),
      !concerns.length && h("p", {}, flowing ? t.nothingStuck : t.nothingLately)),
    concerns.length > 0 && h("ul", { class: "card" }, concerns.map(({ rank, name, text, quote, actions }) => h("li", { "data-key": `${rank} ${name}` },
      h("p", {}, text, quote && h("samp", {}, quote)),
      h("div", { class: "actions" }, actions)))),
  ];
}

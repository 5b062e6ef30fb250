// The top of the overview. The service decides the headline and the concerns; this gives them words and buttons.

import { h, href, icon } from "../lib/dom.js";
import { duration, moment, number, t } from "../lib/i18n.js";
import { lastRefusal } from "../lib/mail.js";
import { button } from "../lib/widgets.js";

/** @import { Concern, Model, Overview, Session } from "../lib/types.js" */

/** @type {Record<Overview["headline"], [tone: string, symbol: string, title: string]>} */
const headlines = {
  stopped: ["bad", "alert", t.stopped],
  partly_stopped: ["bad", "alert", t.partlyStopped],
  refusing: ["warn", "alert", t.refusing],
  paused: ["warn", "pause", t.partlyPaused],
  late: ["warn", "alert", t.partlyFlowing],
  flowing: ["good", "check", t.flowing],
  quiet: ["idle", "check", t.quiet],
};

/** @type {(model: Model, now: number) => number} */
export const age = (model, now) => (model.oldest ? Math.max(0, now - Date.parse(model.oldest)) : 0);

const line = (key, text, actions, quote) =>
  h("li", { "data-key": key },
    h("p", {}, text, quote && h("samp", {}, quote)),
    h("div", { class: "actions" }, actions));

/** @type {(concern: Concern, overview: Overview, session: Session) => HTMLElement | HTMLElement[]} */
function describe({ model: name, kind }, { models, servers, now, store_problem: storeProblem }, session) {
  if (kind === "store") return line(kind, t.storeConcern, [], storeProblem);
  const model = models.find((one) => one.name === name);
  const key = `${kind} ${name}`;
  const mail = (view, label) => h("a", { class: "button", href: href("messages", { model: name, view }) }, label);
  const waiting = model.waiting > 0 && mail("waiting", t.seeWaiting);
  const passedNames = model.via ? model.servers.slice(0, model.servers.indexOf(model.via)) : model.servers;
  const passed = passedNames.flatMap((one) => servers.filter((server) => server.name === one));
  const troubleOf = (server) => (server.health === "ok" ? "account_refused" : server.health);
  const because = t.list(passed.map((server) => t.serverConcern[troubleOf(server)](server.name)));
  const wakes = session.full && passed.map((server) => button("wake", server.name, t.tryNow(server.name)));
  const wait = duration(age(model, Date.parse(now)));
  const held = (text) => line(key, text, waiting, model.hold.example && lastRefusal(model.hold.example));

  return {
    orphaned: () => line(key, t.orphanConcern(name), waiting),
    paused: () => {
      const text = t.pausedConcern(name, moment(model.paused.at), model.paused.by, number(model.waiting));
      return line(key, text, [button("resume", name, t.resume), waiting]);
    },
    blocked: () => line(key, t.blockedConcern(name, because), [wakes, waiting]),
    stuck: () => held(t.stoppedConcern(name, wait, t.reasons[model.hold.reason])),
    late: () => held(t.lateConcern(name, wait, t.reasons[model.hold.reason])),
    deferred: () => held(t.deferredConcern(name)),
    failover: () => line(key, t.failoverConcern(name, model.via, because), wakes),
    failures: () => line(key, t.failingConcern(name, number(model.lost_lately)), mail("undelivered", t.seeUndelivered)),
    full: () => line(key, t.fullConcern(name), waiting),
    refusals: () => Object.entries(model.refused).map(([cause, count]) =>
      line(`${key} ${cause}`, t.refusedConcern(name, number(count), t.causes[cause]))),
  }[kind]();
}

/** @type {(overview: Overview, session: Session) => unknown[]} */
export function verdict(overview, session) {
  const { headline, concerns, webhooks = [], mailboxes = [] } = overview;
  const [tone, symbol, title] = headlines[headline];
  const lines = [
    ...concerns.map((concern) => describe(concern, overview, session)),
    ...webhooks.filter((hook) => !hook.healthy).map(({ name, gone }) =>
      line(`webhook ${name}`, gone ? t.webhookGone(name) : t.webhookConcern(name))),
    ...mailboxes.filter((box) => !box.healthy).map(({ name }) => line(`mailbox ${name}`, t.mailboxConcern(name))),
  ];
  return [
    h("span", { class: `emblem ${tone}` }, icon(symbol)),
    h("div", {},
      h("h1", { "aria-live": "polite" }, title),
      !lines.length && h("p", {}, headline === "flowing" ? t.nothingStuck : t.nothingLately)),
    lines.length > 0 && h("ul", { class: "card" }, lines),
  ];
}

// The Overview page: a headline, and the figures behind it. Each figure links to the mail that it counts.

import { pause, resume, wake } from "../lib/actions.js";
import { api, poll } from "../lib/api.js";
import { chart } from "../lib/chart.js";
import { h, href, patch } from "../lib/dom.js";
import { duration, moment, number, t } from "../lib/i18n.js";
import { addressees, diagnosis, inDoubt, lastRefusal } from "../lib/mail.js";
import { badge, button, onButton, stateBadge, storeKeeps } from "../lib/widgets.js";
import { connectionRows, rateRows } from "./returns.js";
import { age, verdict } from "./verdict.js";

/** @import { Message, Model, Overview, Page, Server, Session } from "../lib/types.js" */

const historySpan = 15 * 60_000;
const healthTones = { ok: "good", untried: "idle", throttled: "warn" };

const colour = (index) => `series-${index % 8}`;
const healthOf = (server) => (server.untried ? "untried" : server.health);

/** @type {(models: Model[], now: number) => HTMLElement[]} */
function figures(models, now) {
  const total = (key) => number(models.reduce((sum, model) => sum + model[key], 0));
  const oldest = models.toSorted((a, b) => age(b, now) - age(a, now))[0];
  const figure = (label, value, note, query) =>
    h("a", { href: href("messages", query) }, h("span", {}, label), h("strong", {}, value), h("small", {}, note));
  const waitNote = oldest?.oldest ? t.longestWait(duration(age(oldest, now)), total("sending")) : t.nothingDue;
  return [
    figure(t.states.sent, total("sent"), t.inLastMinute(total("sent_lately")), { state: "sent" }),
    figure(t.views.waiting, total("waiting"), waitNote, { view: "waiting" }),
    figure(t.views.undelivered, total("undelivered"), t.undecided, { view: "undelivered" }),
    figure(t.views.duplicates, total("duplicates"), t.replyLost, { view: "duplicates" }),
  ];
}

/** @type {(models: Model[], now: number) => HTMLElement[]} */
function modelRows(models, now) {
  return models.map((model, i) => {
    const { name } = model;
    const count = (n, query) => n
      ? h("a", { href: href("messages", { model: name, ...query }) }, number(n))
      : h("span", { class: "muted" }, 0);
    const route = model.servers.map((server, at) => [
      at > 0 && " → ",
      h(server === model.via ? "b" : "span", {}, server),
    ]);
    const capacity = model.capacity > 0 && h("span", { class: "muted roomy" }, ` / ${number(model.capacity)}`);
    const waitTone = model.hold && !model.hold.isolated ? "alarming" : "muted";
    const toggle = model.paused ? button("resume", name, t.resume, "primary") : button("pause", name, t.pause);
    return h("tr", { "data-key": name },
      h("th", { scope: "row" },
        h("a", { href: href("messages", { model: name }) }, h("i", { class: `swatch ${colour(i)}` }), name),
        h("small", { class: "route muted" }, route)),
      h("td", {}, count(model.waiting, { view: "waiting" }), capacity),
      h("td", { class: `roomy ${waitTone}` }, model.oldest ? duration(age(model, now)) : "–"),
      h("td", {}, count(model.sent, { state: "sent" })),
      h("td", { class: model.undelivered > 0 && "alarming" }, count(model.undelivered, { view: "undelivered" })),
      h("td", {}, !model.orphaned && toggle));
  });
}

/** @type {(servers: Server[], now: number) => HTMLElement[]} */
function serverRows(servers, now) {
  return servers.map((server) => {
    const wait = Date.parse(server.retry_at) - now;
    const tone = healthTones[healthOf(server)] ?? "bad";
    const nextTry = wait > 0 && h("span", {}, t.nextTry(duration(wait + 999)));
    return h("li", { "data-key": server.name, class: tone },
      h("div", { class: "spread" }, h("strong", {}, server.name), badge(tone, t.health[healthOf(server)])),
      h("div", { class: "spread muted" }, h("span", { class: "clip" }, server.address), nextTry),
      server.problem && h("div", { class: "notice" }, diagnosis(server.problem)));
  });
}

/** @type {(messages: Message[]) => HTMLElement | HTMLElement[]} */
function failureRows(messages) {
  if (!messages.length) return h("li", { class: "none muted" }, t.noFailures);
  const cause = (message) =>
    inDoubt(message) ? t.reasons.in_doubt : lastRefusal(message) || t.reasons[message.reason];
  return messages.map((message) => h("li", { "data-key": message.id },
    h("a", { href: href("messages", { view: "undelivered", id: message.id }) },
      stateBadge(message.state),
      h("strong", { class: "clip" }, addressees(message)),
      h("span", { class: "cause clip muted" }, cause(message)),
      h("time", { class: "muted" }, moment(message.finished_at)))));
}

/** @type {(session: Session) => Page} */
export function overviewPage(session) {
  const parts = {
    verdict: h("header", { class: "verdict" }),
    figures: h("div", { class: "card figures" }),
    models: h("tbody"),
    servers: h("ul", { class: "servers" }),
    failures: h("ul", { class: "failures" }),
    rates: h("tbody"),
    connections: h("ul", { class: "servers" }),
    store: h("p", { class: "keeps muted" }),
  };
  const throughput = chart(t.throughput);
  const depth = chart(t.queueDepth);
  const card = (title, aside, content) =>
    h("section", { class: "card" }, h("header", {}, h("h2", {}, title), aside), content);
  const hint = (text) => h("span", { class: "muted" }, text);
  const column = (name, roomy) => h("th", { scope: "col", class: roomy && "roomy" }, name);
  const element = h("div", { class: "overview", hidden: true },
    parts.verdict,
    parts.figures,
    parts.store,
    h("div", { class: "thirds" },
      card(t.models, null, h("table", { class: "models" },
        h("thead", {}, h("tr", {},
          column(t.model),
          column(t.views.waiting),
          column(t.oldest, true),
          column(t.states.sent),
          column(t.views.undelivered),
          h("td"))),
        parts.models)),
      card(t.servers, null, parts.servers)),
    session.service.suppresses && h("div", { class: "thirds" },
      card(t.whatCameBack, hint(t.ofStoredMail), h("table", { class: "models rates" },
        h("thead", {}, h("tr", {}, column(t.model), column(t.hardBounces), column(t.complaints))), parts.rates)),
      session.full && card(t.connections, null, parts.connections)),
    card(t.recentFailures, h("a", { href: href("messages", { view: "undelivered" }) }, t.seeAll), parts.failures),
    h("div", { class: "halves" },
      card(t.throughput, hint(t.perMinute), throughput.element),
      card(t.queueDepth, hint(t.messagesWaiting), depth.element)));
  let samples = [];
  /** @type {Server[]} */
  let servers = [];

  async function refresh(signal) {
    /** @type {[Overview, {samples: {at: number, waiting: Record<string, number>}[]}]} */
    const [overview, history] = await Promise.all([
      api("dashboard/overview", { signal }),
      api("dashboard/history", { query: { after: samples.at(-1)?.at }, signal }),
    ]);
    const { models, steps } = overview;
    const now = Date.parse(overview.now); // the service's clock, which the browser's need not match
    samples = [...samples, ...history.samples].filter(({ at }) => at > now - historySpan);

    servers = overview.servers;
    element.hidden = false;
    patch(parts.verdict, verdict(overview, session));
    patch(parts.figures, figures(models, now));
    patch(parts.store, storeKeeps(session.service), session.service.sandbox && [" ", h("b", {}, t.sandboxOn)]);
    patch(parts.models, modelRows(models, now));
    patch(parts.servers, serverRows(overview.servers, now));
    patch(parts.rates, rateRows(models));
    patch(parts.connections, connectionRows(overview, now));
    patch(parts.failures, failureRows(overview.failures));

    const series = (values) =>
      models.map((model, i) => ({ name: model.name, colour: colour(i), values: values(model) }));
    depth.draw(samples.map(({ at }) => at), series(({ name }) => samples.map(({ waiting }) => waiting[name] ?? 0)));
    // The chart starts just before the first mail.
    const first = Math.max(0, steps.findIndex((_, i) => models.some((model) => model.throughput[i + 1])));
    throughput.draw(steps.slice(first), series((model) => model.throughput.slice(first)));
  }

  function needsMail(name) {
    const health = servers.find((server) => server.name === name)?.health;
    return ["ok", "account_refused", "throttled"].includes(health);
  }

  onButton(element, { pause, resume, wake: (name) => wake(name, needsMail(name)) });
  return { element, show: (_, signal) => poll(signal, 2000, () => refresh(signal)) };
}

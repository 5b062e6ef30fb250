// The overview answers two questions: is mail flowing, and what is stuck?

import { api, poll } from "../lib/api.js";
import { chart } from "../lib/chart.js";
import { h, href, icon, patch } from "../lib/dom.js";
import { duration, moment, number, t } from "../lib/i18n.js";
import { badge, stateBadge } from "../lib/widgets.js";

const minute = 60_000;
const historySpan = 15 * minute;
const rateWindow = 10_000; // throughput is averaged over this, or it would be all spikes
const stuckAfter = 5 * minute;
const lostStates = ["failed", "expired", "unknown"];
const shownFailures = 5;
const healthTones = { ok: "good", untried: "idle", throttled: "warn" };

const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);
const colour = (index) => `series-${index % 8}`;
const waiting = (model) => model.queued + model.sending;
const sent = ({ outcomes }) => (outcomes?.sent ?? 0) + (outcomes?.partial ?? 0);
const lost = ({ outcomes }) => sum(lostStates, (state) => outcomes?.[state] ?? 0);
// mostLost is where a count of undelivered mail leads, since a list shows one state.
const mostLost = (models) => {
  const count = (state) => sum(models, ({ outcomes }) => outcomes?.[state] ?? 0);
  return lostStates.toSorted((a, b) => count(b) - count(a))[0];
};
const isFull = (model) => model.capacity > 0 && waiting(model) >= model.capacity;
const age = (model, now) => (Date.parse(model.oldest) > 0 ? now - Date.parse(model.oldest) : 0);

// gain is how far one of a model's counters rose in the span up to a sample.
function gain(samples, index, span, name, counter) {
  let first = Math.max(0, index - 1);
  while (first > 0 && samples[index].at - samples[first].at < span) first--;
  const count = (i) => samples[i].models[name]?.[counter] ?? 0;
  return { count: Math.max(0, count(index) - count(first)), ms: samples[index].at - samples[first].at };
}

// concerns lists what someone should look at.
function concerns({ models, servers }, now) {
  const queueOf = (model) => href("messages", { model: model.name, state: "queued" });
  return [
    ...servers.filter((server) => server.health !== "ok").map((server) => ({ text: t.serverConcern[server.health](server.name) })),
    ...models.flatMap((model) => {
      if (model.orphaned) return { text: t.orphanConcern(model.name), link: queueOf(model) };
      if (isFull(model)) return { text: t.fullConcern(model.name), link: queueOf(model) };
      if (age(model, now) > stuckAfter) return { text: t.stuckConcern(model.name, duration(age(model, now))), link: queueOf(model) };
      return [];
    }),
  ];
}

function verdict(stats, now, lastMinute) {
  const problems = concerns(stats, now);
  if (lastMinute.lost > lastMinute.sent) {
    problems.push({ text: t.failingConcern(number(lastMinute.lost)), link: href("messages", { state: mostLost(stats.models) }) });
  }
  const flowing = lastMinute.sent > 0;
  let [tone, symbol, title] = flowing ? ["good", "check", t.flowing] : ["idle", "pause", t.quiet];
  if (problems.length) [tone, symbol, title] = flowing ? ["warn", "alert", t.partlyFlowing] : ["bad", "alert", t.notFlowing];
  return [
    h("span", { class: `emblem ${tone}` }, icon(symbol)),
    h("div", {},
      h("h1", { "aria-live": "polite" }, title),
      problems.length
        ? h("ul", {}, problems.map(({ text, link }) => h("li", {}, link ? h("a", { href: link }, text) : text)))
        : h("p", {}, flowing ? t.nothingStuck : t.nothingLately)),
  ];
}

function figures({ models }, now, lastMinute) {
  const oldest = models.toSorted((a, b) => age(b, now) - age(a, now))[0];
  const wait = oldest ? age(oldest, now) : 0;
  const figure = (label, value, note, query) =>
    h("a", { href: href("messages", query) }, h("span", {}, label), h("strong", {}, value), h("small", {}, note));
  return [
    figure(t.sentLastMinute, number(lastMinute.sent), t.sinceStart(number(sum(models, sent))), { state: "sent" }),
    figure(t.waiting, number(sum(models, waiting)), t.beingSent(number(sum(models, (m) => m.sending))), { state: "queued" }),
    figure(t.longestWait, wait ? duration(wait) : "–", wait ? oldest.name : t.nothingDue, { state: "queued", model: wait > 0 && oldest.name }),
    figure(t.lostLastMinute, number(lastMinute.lost), t.sinceStart(number(sum(models, lost))), { state: mostLost(models) }),
  ];
}

function modelRows(models, now) {
  const count = (model, n, state) => (n ? h("a", { href: href("messages", { model: model.name, state }) }, number(n)) : h("span", { class: "muted" }, 0));
  return models.map((model, i) => h("tr", { "data-key": model.name },
    h("th", { scope: "row" }, h("a", { href: href("messages", { model: model.name }) }, h("i", { class: `swatch ${colour(i)}` }), model.name)),
    h("td", {},
      count(model, waiting(model), "queued"),
      model.capacity > 0 && h("span", { class: "muted roomy" }, ` / ${number(model.capacity)}`)),
    h("td", { class: age(model, now) > stuckAfter ? "alarming" : "muted" }, age(model, now) ? duration(age(model, now)) : "–"),
    h("td", {}, count(model, sent(model), "sent")),
    h("td", { class: "roomy" }, h("span", { class: !model.retries && "muted" }, number(model.retries))),
    h("td", { class: lost(model) > 0 && "alarming" }, count(model, lost(model), mostLost([model])))));
}

function serverRows(servers, now) {
  return servers.map((server) => {
    const pause = Date.parse(server.retry_at) - now;
    const health = server.untried ? "untried" : server.health;
    const tone = healthTones[health] ?? "bad";
    return h("li", { "data-key": server.name, class: tone },
      h("div", { class: "spread" }, h("strong", {}, server.name), badge(tone, t.health[health])),
      h("div", { class: "spread muted" },
        h("span", { class: "clip" }, server.address),
        h("span", {}, pause > 0 ? t.nextTry(duration(pause + 999)) : t.connections(server.connections, server.max_connections))),
      server.problem && h("samp", { class: "notice" }, server.problem));
  });
}

// recentFailures finds the latest messages that may have missed someone.
async function recentFailures(signal) {
  const pages = await Promise.all([...lostStates, "partial"].map((state) => api("v1/messages", { query: { state, limit: shownFailures }, signal })));
  return pages.flatMap(({ messages }) => messages).sort((a, b) => Date.parse(b.finished_at) - Date.parse(a.finished_at)).slice(0, shownFailures);
}

function failureRows(messages) {
  if (!messages.length) return h("li", { class: "none muted" }, t.noFailures);
  return messages.map((message) => h("li", { "data-key": message.id },
    h("a", { href: href("messages", { state: message.state, id: message.id }) },
      stateBadge(message.state),
      h("strong", { class: "clip" }, message.recipients.map(({ address }) => address).join(", ")),
      h("samp", { class: "clip" }, message.error),
      h("time", { class: "muted" }, moment(message.finished_at)))));
}

export function overviewPage() {
  const parts = {
    verdict: h("header", { class: "verdict" }),
    figures: h("div", { class: "card figures" }),
    models: h("tbody"),
    servers: h("ul", { class: "servers" }),
    failures: h("ul", { class: "failures" }),
  };
  const allFailures = h("a", {}, t.seeAll);
  const throughput = chart(t.throughput);
  const depth = chart(t.queueDepth);
  const card = (title, aside, content) => h("section", { class: "card" }, h("header", {}, h("h2", {}, title), aside), content);
  const hint = (text) => h("span", { class: "muted" }, text);
  const column = (name, roomy) => h("th", { scope: "col", class: roomy && "roomy" }, name);
  const element = h("div", { class: "overview", hidden: true },
    parts.verdict,
    parts.figures,
    h("div", { class: "halves" },
      card(t.throughput, hint(t.perMinute), throughput.element),
      card(t.queueDepth, hint(t.messagesWaiting), depth.element)),
    h("div", { class: "thirds" },
      card(t.models, hint(t.countsSinceStart), h("table", { class: "models" },
        h("thead", {}, h("tr", {},
          column(t.model), column(t.waiting), column(t.oldest), column(t.states.sent), column(t.retries, true), column(t.lost))),
        parts.models)),
      card(t.servers, null, parts.servers)),
    card(t.recentFailures, allFailures, parts.failures));
  let samples = [];

  async function refresh(signal) {
    const [stats, history, failures] = await Promise.all([
      api("v1/stats", { signal }),
      api("dashboard/history", { query: { after: samples.at(-1)?.at }, signal }),
      recentFailures(signal),
    ]);
    const { now } = history; // the service's clock, which the browser's need not match
    samples = [...samples, ...history.samples].filter(({ at }) => at > now - historySpan);
    const lately = (counter) => (samples.length ? sum(stats.models, ({ name }) => gain(samples, samples.length - 1, minute, name, counter).count) : 0);
    const lastMinute = { sent: lately("sent"), lost: lately("lost") };

    element.hidden = false;
    patch(parts.verdict, verdict(stats, now, lastMinute));
    patch(parts.figures, figures(stats, now, lastMinute));
    patch(parts.models, modelRows(stats.models, now));
    patch(parts.servers, serverRows(stats.servers, now));
    patch(parts.failures, failureRows(failures));
    allFailures.href = href("messages", { state: failures[0]?.state ?? "failed" });

    const times = samples.map(({ at }) => at);
    const series = (value) => stats.models.map(({ name }, i) => ({ name, colour: colour(i), values: samples.map((_, j) => value(name, j)) }));
    depth.draw(times, series((name, i) => samples[i].models[name]?.waiting ?? 0));
    throughput.draw(times, series((name, i) => {
      const { count, ms } = gain(samples, i, rateWindow, name, "sent");
      return ms && Math.round(count * minute / ms);
    }));
  }

  return { element, show: (_, signal) => poll(signal, 2000, () => refresh(signal)) };
}

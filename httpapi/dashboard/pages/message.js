// One message: what each server said about it, and what can still be done.

import { api, poll } from "../lib/api.js";
import { h, href, icon, patch } from "../lib/dom.js";
import { dateTime, moment, t } from "../lib/i18n.js";
import { ask, empty, facts, reply, stateBadge, toneOf } from "../lib/widgets.js";

const retryable = ["failed", "partial", "unknown"];

function timeline(message) {
  const history = message.history ?? [];
  const step = (tone, title, time, detail) =>
    h("li", { class: tone }, h("div", { class: "spread" }, h("span", {}, title), time && h("time", { class: "muted" }, moment(time))), detail);
  const replyTone = ({ code }) => (code >= 500 ? "bad" : code >= 200 && code < 300 ? "good" : "warn");
  return h("ol", { class: "timeline" },
    step("idle", t.accepted, message.queued_at),
    message.attempts > history.length && step("idle", t.earlierAttempts(message.attempts - history.length)),
    history.map((attempt) => step(replyTone(attempt), t.attemptOn(attempt.server), attempt.at, reply(attempt))),
    message.finished_at && step(toneOf(message.state), t.states[message.state], message.finished_at),
    message.state === "queued" && step("busy pending", message.attempts ? t.nextAttempt : t.due, message.due_at));
}

function details(message) {
  const link = (id, text) => id && h("p", { class: "notice" }, h("a", { href: href("messages", { id }) }, text));
  return [
    message.error && h("p", { class: `notice ${toneOf(message.state)}` }, message.error),
    message.maybe_duplicate && h("p", { class: "notice warn" }, t.maybeDuplicate),
    link(message.retry_of, t.retryOf),
    link(message.retried_as, t.retriedAs),
    retryable.includes(message.state) && h("button", { class: "primary", "data-key": "retry" }, icon("retry"), t.retry),
    message.state === "queued" && h("button", { "data-key": "cancel" }, t.cancel),
    h("h3", {}, t.recipients),
    h("ul", { class: "recipients" }, message.recipients.map((recipient) => h("li", {},
      h("div", { class: "spread" }, h("a", { href: href("messages", { q: recipient.address }) }, recipient.address), stateBadge(recipient.state)),
      reply(recipient)))),
    h("h3", {}, t.attempts),
    timeline(message),
    h("h3", {}, t.details),
    facts([
      [t.model, message.model],
      [t.accepted, dateTime(message.queued_at)],
      ["ID", h("code", {}, message.id)],
      ["Message-ID", h("code", {}, message.message_id)],
      [t.key, message.key && h("code", {}, message.key)],
    ]),
  ];
}

export function messagePanel() {
  const header = h("header");
  const outcome = h("p", { role: "status" });
  const body = h("div");
  const element = h("aside", { class: "card panel", tabindex: -1, "aria-label": t.message, hidden: true }, header, outcome, body);
  let query = {};
  let message;

  const path = () => `v1/messages/${encodeURIComponent(query.id)}`;
  const closed = () => href("messages", { ...query, id: null });

  function tell(tone, text) {
    outcome.className = `notice ${tone}`;
    outcome.textContent = text;
  }

  function draw() {
    patch(header,
      h("div", { class: "spread" },
        message ? stateBadge(message.state) : h("span"),
        h("a", { class: "button quiet", href: closed(), "aria-label": t.close }, icon("close"))),
      message && h("h2", {}, message.subject || t.noSubject));
    patch(body, message ? details(message) : empty(t.noMessages, t.retentionHelp));
  }

  const actions = {
    async retry() {
      if (!(await ask(t.retryQuestion, message.state === "unknown" ? t.retryUnknown : t.retryEffect, t.retry, "primary"))) return;
      const { id } = await api(`${path()}/retry`, { method: "POST" });
      location.hash = href("messages", { ...query, id });
    },
    async cancel() {
      if (!(await ask(t.cancelQuestion, t.cancelEffect, t.cancel, "danger"))) return;
      message = await api(path(), { method: "DELETE" });
      draw();
      element.focus();
    },
  };
  body.addEventListener("click", (event) => {
    actions[event.target.closest("button")?.dataset.key]?.().catch((error) => tell("bad", error.message));
  });
  element.addEventListener("keydown", (event) => {
    if (event.key === "Escape") location.hash = closed();
  });

  function show(next, signal) {
    if (!next.id && element.contains(document.activeElement)) document.querySelector(".rows [aria-current]")?.focus();
    query = next;
    element.hidden = !query.id;
    if (!query.id) return;
    tell("", "");
    // Until the answer comes, the buttons are those of another message.
    body.inert = true;
    element.focus({ preventScroll: true });
    poll(signal, 1000, async () => {
      message = await api(path(), { signal }).catch((error) => {
        if (error.status !== 404) throw error;
      });
      draw();
      body.inert = false;
    });
  }

  return { element, show };
}

// One message: what each server said about it, and what can still be done.

import { api, poll } from "../lib/api.js";
import { h, href, icon, patch } from "../lib/dom.js";
import { dateTime, moment, t } from "../lib/i18n.js";
import { addressOf, diagnosis, inDoubt, isUndelivered, lastRefusal, reply, subjectOf } from "../lib/mail.js";
import { ask, badge, button, empty, facts, messageBadge, onButton, stateBadge, storeKeeps, toneOf } from "../lib/widgets.js";

/** @import { Message, Page, Query, Service, Session } from "../lib/types.js" */

const pathOf = (id) => `v1/messages/${encodeURIComponent(id)}`;

// A retry that was cancelled has lost its content, but the service takes its original's.
/** @type {(message: Message) => string | false} the id to retry a message by */
function toRetry(message) {
  if (message.erased || message.retried_as) return false;
  return isUndelivered(message) ? message.id : message.state === "cancelled" && message.retry_of;
}

/** @type {(message: Message) => Message["recipients"]} those whom a retry is for */
const unreached = ({ recipients, reason }) =>
  recipients.filter(({ state }) => state !== "sent" && (state !== "suppressed" || reason === "suppressed"));

// queuedAt reads the time that an id starts with: nanoseconds, in 64 of its first 65 bits.
const queuedAt = (id) => [...id.slice(0, 13)].reduce((n, digit) => n * 32 + "0123456789abcdefghjkmnpqrstvwxyz".indexOf(digit), 0) / 2e6;

/** @type {(id: string, service: Service) => string} */
function whyGone(id, service) {
  const at = queuedAt(id);
  if (id.length !== 26 || !(at < Date.parse(service.now) + 60_000)) return t.neverStored;
  if (!service.durable && at < Date.parse(service.started)) return t.goneAtRestart;
  if (at < Date.parse(service.now) - service.retention) return t.goneByRetention;
  return service.durable ? t.neverStored : t.goneByOverflow;
}

/** @type {(message: Message) => HTMLElement} */
function timeline(message) {
  const history = message.history ?? [];
  const step = (tone, title, time, detail) =>
    h("li", { class: tone }, h("div", { class: "spread" }, h("span", {}, title), time && h("time", { class: "muted" }, moment(time))), detail);
  const replyTone = ({ code }) => (code >= 500 ? "bad" : code >= 200 && code < 300 ? "good" : "warn");
  return h("ol", { class: "timeline" },
    step("idle", t.accepted, message.queued_at),
    message.attempts > history.length && step("idle", t.earlierAttempts(message.attempts - history.length)),
    history.map((attempt) => step(replyTone(attempt), (attempt.code ? t.attemptOn : t.unansweredOn)(attempt.server), attempt.at, reply(attempt))),
    message.finished_at && step(toneOf(message.state), t.states[message.state], message.finished_at),
    message.state === "queued" && step("busy pending", message.attempts ? t.nextAttempt : t.due, message.due_at));
}

/** @type {(message: Message, busy: boolean) => unknown[]} */
function details(message, busy) {
  const link = (id, text) => id && h("p", { class: "notice busy" }, h("a", { href: href("messages", { id }) }, text));
  const note = (tone, text) => h("p", { class: `notice ${tone}` }, text);
  const undecided = isUndelivered(message) && !message.retried_as && !message.dismissed;
  const saysMore = !["scheduled", "paused", "cancelled", "suppressed"].includes(message.reason) && message.error !== lastRefusal(message);
  return [
    message.reason && h("div", { class: `notice ${toneOf(message.state)}` }, t.sentence(t.reasons[message.reason] ?? message.reason), saysMore && diagnosis(message.error)),
    inDoubt(message) ? note("warn", t.mayHaveArrived) : message.maybe_duplicate && note("warn", t.maybeDuplicate),
    message.erased ? note("idle", t.wasErased) : message.dismissed && !message.retried_as && note("idle", t.wasDismissed),
    link(message.retry_of, t.retryOf),
    link(message.retried_as, t.retriedAs),
    h("fieldset", { class: "actions", disabled: busy },
      toRetry(message) && button("retry", "", [icon("retry"), busy ? t.working : t.retry], "primary"),
      undecided && button("dismiss", "", t.dismiss),
      message.state === "queued" && button("cancel", "", t.cancel)),
    h("h3", {}, t.recipients),
    h("ul", { class: "recipients" }, message.recipients.map((recipient) => h("li", {},
      h("div", { class: "spread" }, h("a", { href: recipient.address && href("messages", { to: recipient.address }) }, addressOf(recipient)), stateBadge(recipient.state)),
      reply(recipient)))),
    message.feedback && [
      h("h3", {}, t.whatCameBack),
      h("ul", { class: "recipients feedback" }, message.feedback.map(({ at, address, kind, reason }) => h("li", {},
        h("div", { class: "spread" }, h("span", {}, address, " ", h("time", { class: "muted" }, moment(at))), badge(kind === "hard" ? "bad" : "warn", t.feedbackKinds[kind])),
        h("samp", {}, reason))))],
    h("h3", {}, t.attempts),
    timeline(message),
    h("h3", {}, t.details),
    facts([
      [t.model, message.model],
      [t.accepted, dateTime(message.queued_at)],
      ["ID", h("code", {}, message.id)],
      ["Message-ID", h("code", {}, message.message_id)],
      [t.providerID, message.provider_id && h("code", {}, message.provider_id)],
      [t.key, message.key && h("code", {}, message.key)],
      [t.tag, message.tags?.map((tag) => h("a", { class: "chip", href: href("messages", { tag }) }, tag))],
      [t.metadata, message.metadata && Object.entries(message.metadata).map(([name, value]) => h("p", {}, h("code", {}, `${name}: ${value}`)))],
    ]),
  ];
}

/** @type {(session: Session) => Page} */
export function messagePanel(session) {
  const header = h("header");
  const body = h("div");
  const element = h("aside", { class: "card panel", tabindex: -1, "aria-label": t.message, hidden: true }, header, body);
  /** @type {Query} */
  let query = {};
  // shown is all that is known of the message in view. An action keeps the one that it began on.
  /** @type {{message?: Message, instead?: HTMLElement, failure?: string, busy?: boolean}} */
  let shown = {};

  const closed = () => href("messages", { ...query, id: null });

  function draw() {
    const { message, instead, failure, busy } = shown;
    patch(header,
      h("div", { class: "spread" },
        message ? messageBadge(message) : h("span"),
        h("a", { class: "button quiet", href: closed(), "aria-label": t.close }, icon("close"))),
      message && h("h2", {}, subjectOf(message)));
    // An answer may be lost though the retry was made.
    patch(body, message ? [failure && !message.retried_as && h("div", { class: "notice bad", role: "alert" }, failure), details(message, busy)] : instead);
  }

  async function act(question, effect, action, tone, request, recipients = shown.message.recipients) {
    const mine = shown;
    const { message } = mine;
    const names = facts([[t.subject, subjectOf(message)], [t.to, recipients.map(addressOf).join(", ")], ["ID", h("code", {}, message.id)]]);
    if (!(await ask(question, names, effect, action, tone))) return;
    Object.assign(mine, { busy: true, failure: null });
    draw();
    await request(message).then((changes) => Object.assign(mine.message, changes), (error) => (mine.failure = error.message));
    mine.busy = false;
    draw();
    if (shown === mine) element.focus({ preventScroll: true });
  }

  const doubt = (text) => inDoubt(shown.message) && text;

  // retry first finds out whom it would not reach, so as to promise nothing that cannot happen.
  async function retry() {
    const mine = shown;
    const owed = unreached(mine.message);
    const check = `dashboard/messages/${encodeURIComponent(mine.message.id)}/suppressed`;
    const { addresses } = await api(check).catch(() => ({ addresses: [] })); // the retry itself checks again
    if (shown !== mine || document.querySelector("dialog")) return;
    const mailable = owed.filter(({ address }) => !addresses.includes(address));
    const skipped = owed.filter((one) => !mailable.includes(one)).map(addressOf).join(", ");
    if (skipped && !mailable.length) {
      mine.failure = t.retrySuppressed(skipped);
      return draw();
    }
    const send = async (message) => ({ retried_as: (await api(`${pathOf(toRetry(message))}/retry`, { method: "POST" })).id });
    return act(t.retryQuestion, [t.retryEffect, skipped && t.retrySkips(skipped), doubt(t.retryUnknown)], t.retry, "primary", send, mailable);
  }

  onButton(body, {
    retry,
    dismiss: () => act(t.dismissQuestion, [t.dismissEffect], t.dismiss, "primary",
      ({ id }) => api(`dashboard/messages/${encodeURIComponent(id)}/dismiss`, { method: "POST" })),
    cancel: () => act(t.cancelQuestion, [t.cancelEffect, doubt(t.mayHaveArrived)], t.cancel, "danger", ({ id }) => api(pathOf(id), { method: "DELETE" })),
  });
  element.addEventListener("keydown", (event) => {
    if (event.key === "Escape") location.hash = closed();
  });

  function show(next, signal) {
    if (!next.id && element.contains(document.activeElement)) /** @type {HTMLElement} */ (document.querySelector(".rows [aria-current]"))?.focus();
    query = next;
    element.hidden = !query.id;
    shown = {};
    const mine = shown;
    if (!query.id) return;
    draw();
    element.focus({ preventScroll: true });
    poll(signal, 1000, async () => {
      try {
        mine.message = { retried_as: mine.message?.retried_as, ...(await api(pathOf(next.id), { signal })) };
      } catch (error) {
        if (error.status === 404) Object.assign(mine, { message: null, instead: empty(t.noMessages, [whyGone(next.id, session.service), " ", storeKeeps(session.service)]) });
        else mine.instead = empty(t.cannotLoad, error.message);
        if (error.status !== 404) throw error;
      } finally {
        draw();
      }
    });
  }

  return { element, show };
}

// What has happened to one message, in order.

import { arrivalTones } from "../lib/arrival.js";
import { h } from "../lib/dom.js";
import { moment, t } from "../lib/i18n.js";
import { addressOf, reply } from "../lib/mail.js";
import { toneOf } from "../lib/widgets.js";

/** @import { Attempt, Message } from "../lib/types.js" */

/** @type {(tone: string, title: string, time?: string, detail?: unknown) => HTMLElement} */
const step = (tone, title, time, detail) => h("li", { class: tone },
  h("div", { class: "spread" }, h("span", {}, title), time && h("time", { class: "muted" }, moment(time))),
  detail);

/** @type {(attempt: Attempt) => HTMLElement} */
function attemptStep(attempt) {
  const { code, server, at } = attempt;
  const tone = code >= 500 ? "bad" : code >= 200 && code < 300 ? "good" : "warn";
  return step(tone, code ? t.attemptOn(server) : t.unansweredOn(server), at, reply(attempt));
}

// A report may come before the acceptance is stored, so reports are put in order only among themselves.
/** @type {(message: Message) => HTMLElement[]} */
function reportSteps({ recipients, feedback = [] }) {
  const deliveries = recipients
    .filter((recipient) => recipient.delivered_at)
    .map(({ address, delivered_at: at }) => ({ at, address, kind: "delivered", reason: "" }));
  return [...deliveries, ...feedback]
    .sort((a, b) => Date.parse(a.at) - Date.parse(b.at))
    .map((report) => {
      const title = t.reportSteps[report.kind](addressOf(report));
      return step(arrivalTones[report.kind], title, report.at, report.reason && h("samp", {}, report.reason));
    });
}

/** @type {(message: Message) => HTMLElement} */
export function timeline(message) {
  const { state, attempts, history = [], finished_at: finishedAt } = message;
  return h("ol", { class: "timeline" },
    step("idle", t.queued, message.queued_at),
    attempts > history.length && step("idle", t.earlierAttempts(attempts - history.length)),
    history.map(attemptStep),
    finishedAt && step(toneOf(state), t.acceptedSteps[state] ?? t.states[state], finishedAt),
    reportSteps(message),
    state === "queued" && step("busy pending", attempts ? t.nextAttempt : t.due, message.due_at));
}

// Whether a mail arrived, as far as the reports that followed the server's acceptance tell.

import { t } from "./i18n.js";
import { badge, stateBadge } from "./widgets.js";

/** @import { Feedback, Message, Recipient } from "./types.js" */
/** @typedef {Feedback["kind"] | "delivered"} Arrival */

/** @type {Record<Arrival, string>} */
export const arrivalTones = { hard: "bad", complaint: "warn", soft: "warn", delivered: "good" };

/** @type {(report: Feedback, recipient: Recipient) => boolean} */
const isAbout = (report, recipient) => report.address.toLowerCase() === recipient.address.toLowerCase();

// A hard bounce or a complaint outweighs a delivery, which says only that the recipient's server took the mail.
// A soft bounce may be a mere delay, so a delivery that follows it settles the matter.
/** @type {(recipient: Recipient, message: Message) => Arrival | undefined} */
function arrivalOf(recipient, { feedback = [] }) {
  const reports = feedback.filter((report) => isAbout(report, recipient));
  const has = (kind) => reports.some((report) => report.kind === kind);
  if (has("hard")) return "hard";
  if (has("complaint")) return "complaint";
  if (!recipient.delivered_at) return has("soft") ? "soft" : undefined;
  const bouncedLater = reports.some(({ at }) => Date.parse(at) > Date.parse(recipient.delivered_at));
  return bouncedLater ? "soft" : "delivered";
}

/** @type {(recipient: Recipient, message: Message) => HTMLElement} */
export function recipientBadge(recipient, message) {
  const arrival = arrivalOf(recipient, message);
  return arrival ? badge(arrivalTones[arrival], t.arrivals[arrival]) : stateBadge(recipient.state);
}

// summarize returns the reports on a message as a whole: its bounces and complaints, worst first, or else its delivery.
// The copies that a model sends to its own archive do not count.
/** @type {(message: Message) => {tone: string, text: string, partial?: boolean}[]} */
function summarize(message) {
  const { recipients, archives = 0, feedback = [] } = message;
  const mailed = recipients.slice(0, recipients.length - archives).filter(({ state }) => state !== "suppressed");
  const arrivals = mailed.map((recipient) => arrivalOf(recipient, message));
  const count = (arrival) => arrivals.filter((one) => one === arrival).length;
  // A complaint often hides who made it.
  const unplaced = feedback.filter((report) => !recipients.some((recipient) => isAbout(report, recipient)));
  const has = (kind) => count(kind) > 0 || unplaced.some((report) => report.kind === kind);
  /** @type {(arrival: Arrival) => {tone: string, text: string}} */
  const plain = (arrival) => ({ tone: arrivalTones[arrival], text: t.arrivals[arrival] });
  /** @type {(arrival: Arrival) => boolean} */
  const onlySome = (arrival) => count(arrival) > 0 && count(arrival) < mailed.length;
  const someBounced = { tone: "warn", text: t.someBounced(count("hard"), mailed.length) };
  const someDelivered = { tone: "good", text: t.someDelivered(count("delivered"), mailed.length), partial: true };
  const troubles = [
    has("hard") && (onlySome("hard") ? someBounced : plain("hard")),
    has("complaint") && plain("complaint"),
    has("soft") && plain("soft"),
  ].filter(Boolean);
  if (troubles.length || !has("delivered")) return troubles;
  return [onlySome("delivered") ? someDelivered : plain("delivered")];
}

// displayStatus returns a message's badge, and the words for the reports that the badge does not show.
// The worst report takes the place of "Sent". Any other state matters more than a report, and stays.
/** @type {(message: Message) => {badge: HTMLElement, otherReports: string[]}} */
export function displayStatus(message) {
  const reports = summarize(message);
  const [worst] = reports;
  const leads = message.state === "sent" && worst && !worst.partial;
  return {
    badge: leads ? badge(worst.tone, worst.text) : stateBadge(message.state),
    otherReports: reports.slice(leads ? 1 : 0).map(({ text }) => text),
  };
}

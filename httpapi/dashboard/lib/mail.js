// How a message is put into words, wherever it is shown.

import { displayStatus } from "./arrival.js";
import { h } from "./dom.js";
import { language, t } from "./i18n.js";

/** @import { Message } from "./types.js" */

export const addressOf = ({ address }) => address || t.erasedAddress;

/** @type {(message: Message) => unknown[]} */
export const addressees = ({ recipients: [first, ...others] }) =>
  [first && addressOf(first), others.length > 0 && h("span", { class: "muted" }, ` +${others.length}`)];

/** @type {(message: Message) => string} */
export const subjectOf = (message) => message.subject || (message.erased ? t.erasedAddress : t.noSubject);

/** @type {(message: Message) => boolean} */
export const isUndelivered = ({ state }) => ["failed", "partial", "unknown", "expired"].includes(state);

// inDoubt is true if someone who is not known to have the mail may have it all the same.
/** @type {(message: Message) => boolean} */
export const inDoubt = ({ state, maybe_duplicate: doubt, recipients }) =>
  state !== "sent" && (doubt || recipients.some((r) => r.state === "unknown"));

// marks returns the labels for what a message's badge does not show.
/** @type {(message: Message) => HTMLElement[]} */
export const marks = (message) => [
  ...displayStatus(message).otherReports,
  message.recipients.some(({ state }) => state === "suppressed") && t.states.suppressed,
  message.retried_as && t.marks.retried,
  message.resend_of && t.marks.resend,
  message.dismissed && !message.retried_as && !message.erased && (message.kept ? t.marks.dealtWith : t.marks.dismissed),
  inDoubt(message) ? t.marks.doubt : message.maybe_duplicate && t.marks.duplicate,
].filter(Boolean).map((mark) => h("span", { class: "mark" }, mark));

// diagnosis shows one of the service's own texts, which are in English. In another language, it is folded away.
export function diagnosis(text) {
  if (!text) return text;
  const quote = h("samp", {}, text);
  return language === "en" ? quote : h("details", {}, h("summary", {}, t.diagnosis), quote);
}

// reply is what a server said, or what happened instead.
export const reply = ({ code, reply: text }) =>
  code > 0 ? h("samp", {}, h("b", {}, code), " ", text) : diagnosis(text);

// lastRefusal returns the reply to a message's last attempt, if that was a refusal.
/** @type {(message: Message) => string} */
export function lastRefusal({ history }) {
  const last = history?.at(-1);
  return last?.code >= 400 ? `${last.code} ${last.reply}` : "";
}

// How a message is put into words, wherever it is shown.

import { h } from "./dom.js";
import { language, t } from "./i18n.js";

export const addressOf = ({ address }) => address || t.erasedAddress;

export const addressees = ({ recipients: [first, ...others] }) =>
  [first && addressOf(first), others.length > 0 && h("span", { class: "muted" }, ` +${others.length}`)];

export const subjectOf = (message) => message.subject || (message.erased ? t.erasedAddress : t.noSubject);

export const isUndelivered = ({ state }) => ["failed", "partial", "unknown", "expired"].includes(state);

// inDoubt is true if someone who is not known to have the mail may have it all the same.
export const inDoubt = ({ state, maybe_duplicate: doubt, recipients }) => state !== "sent" && (doubt || recipients.some((r) => r.state === "unknown"));

// marks are what a state alone does not say.
export const marks = (message) => [
  message.retried_as && t.marks.retried,
  message.dismissed && !message.retried_as && !message.erased && t.marks.dismissed,
  inDoubt(message) ? t.marks.doubt : message.maybe_duplicate && t.marks.duplicate,
].filter(Boolean).map((mark) => h("span", { class: "mark" }, mark));

// diagnosis shows a text of mailpool's own, which is English, under words that say the same in the reader's language.
export const diagnosis = (text) => text && (language === "en" ? h("samp", {}, text) : h("details", {}, h("summary", {}, t.diagnosis), h("samp", {}, text)));

// reply is what a server said, or what happened instead.
export const reply = ({ code, reply: text }) => (code > 0 ? h("samp", {}, h("b", {}, code), " ", text) : diagnosis(text));

// lastRefusal is the server's own last word against a message.
export function lastRefusal({ history }) {
  const last = history?.at(-1);
  return last?.code >= 400 ? `${last.code} ${last.reply}` : "";
}

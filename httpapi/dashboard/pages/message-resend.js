// The dialogs that send a kept mail again, to its recipients or to another address.

import { api, messagePath } from "../lib/api.js";
import { h, patch } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { addressOf, subjectOf } from "../lib/mail.js";
import { ask, facts, field } from "../lib/widgets.js";

/** @import { Message, Service } from "../lib/types.js" */
/** @typedef {{id: string, to: string}} Resend a new message, and who gets it */

/**
 * @typedef {object} Resending
 * @property {Message} message
 * @property {Service} service
 * @property {(resend: Resend) => void} onQueued It is called even if the dialog was closed before the answer came.
 */

// Browsers offer crypto.randomUUID only over HTTPS and on localhost.
const newKey = () => `resend-${crypto.getRandomValues(new BigUint64Array(2)).join("-")}`;

/** @type {(address: string) => Promise<boolean>} */
const isSuppressed = (address) =>
  api("v1/suppressions", { query: { address } }).then(({ suppressions }) => suppressions.length > 0, () => false);

// whyNotResendable works out the cause, since the service has one code for several, and words them only in English.
/** @type {(resending: Resending, address: string) => Promise<string>} */
async function whyNotResendable({ message, service }, address) {
  const status = await api(messagePath(message.id)).catch(() => message);
  if (!status.kept) return t.resendNotKept;
  const target = address || message.recipients[0].address;
  return service.suppresses && await isSuppressed(target) ? t.resendSuppressed(target) : t.resendRefused;
}

/** @type {(error: Error & {code?: string}, resending: Resending, address: string) => Promise<string>} */
async function explain(error, resending, address) {
  if (error.code === "not_resendable") return whyNotResendable(resending, address);
  if (error.code === "invalid_message" && address) return t.badAddress;
  if (!error.code || error.code === "timeout") return t.resendUnanswered;
  return t.resendRefusals[error.code] ?? error.message;
}

// sender returns the function that one dialog sends with. An empty address means the message's own recipients.
// All its tries share one idempotency key, so the dialog sends at most one mail.
/** @type {(resending: Resending) => (address: string, names: string) => Promise<void>} */
function sender(resending) {
  const key = newKey();
  return async (address, names) => {
    const path = `${messagePath(resending.message.id)}/resend`;
    const body = JSON.stringify(address ? { to: address } : {});
    const { id } = await api(path, { method: "POST", body, key }).catch(async (error) => {
      throw new Error(await explain(error, resending, address));
    });
    resending.onQueued({ id, to: names });
  };
}

/** @type {(resending: Resending, suppressed: string[]) => Promise<boolean>} */
export function askToResend(resending, suppressed) {
  const { message, service } = resending;
  const mailable = message.recipients.filter(({ address }) => !suppressed.includes(address));
  const names = mailable.map(addressOf).join(", ");
  const about = facts([[t.subject, subjectOf(message)], [t.to, names]]);
  const effects = [
    t.resendEffect,
    suppressed.length > 0 && t.skipsSuppressed(suppressed.join(", ")),
    service.sandbox && t.sandboxOn,
  ];
  const send = sender(resending);
  return ask(t.resendQuestion, about, effects, t.resend, "primary", () => send("", names));
}

/** @type {(resending: Resending) => Promise<boolean>} */
export function askToResendElsewhere(resending) {
  const { message, service } = resending;
  const input = h("input", {
    id: "resend-to", required: true, autofocus: true,
    inputmode: "email", autocomplete: "off", autocapitalize: "off", spellcheck: "false",
  });
  const address = () => input.value.trim();
  const whoGetsIt = h("p", { class: "who" });
  input.addEventListener("input", () => patch(whoGetsIt, address() && t.onlyRecipient(address())));
  const about = [
    facts([[t.subject, subjectOf(message)], [t.firstSentTo, message.recipients.map(addressOf).join(", ")]]),
    field(t.otherAddress, input),
    whoGetsIt,
  ];
  const send = sender(resending);
  // Spaces satisfy "required", and an empty address would send the mail to its first recipients.
  const submit = () => (address() ? send(address(), address()) : Promise.reject(new Error(t.badAddress)));
  const effects = [t.resendElsewhereEffect, service.sandbox && t.sandboxOn];
  return ask(t.resendElsewhereQuestion, about, effects, t.send, "primary", submit);
}

// What the status of one message says, and the buttons for what can still be done.

import { recipientBadge } from "../lib/arrival.js";
import { h, href, icon } from "../lib/dom.js";
import { dateTime, t } from "../lib/i18n.js";
import { addressOf, diagnosis, inDoubt, isUndelivered, lastRefusal, reply } from "../lib/mail.js";
import { button, facts, toneOf } from "../lib/widgets.js";
import { timeline } from "./message-timeline.js";

/** @import { Message, Recipient, Session } from "../lib/types.js" */
/** @import { Resend } from "./message-resend.js" */

// A retry that was cancelled has lost its content, but the service takes its original's.
/** @type {(message: Message) => string | undefined} the id to retry a message by, if it can be retried */
export function toRetry(message) {
  if (message.erased || message.retried_as || message.replaced_by) return undefined;
  if (isUndelivered(message)) return message.id;
  return message.state === "cancelled" ? message.retry_of : undefined;
}

/** @type {(message: Message) => boolean} */
const isResendable = ({ kept, erased, state, reason }) =>
  kept && !erased && state !== "queued" && state !== "sending" && reason !== "replaced";

/** @type {(message: Message, resends: Resend[]) => unknown[]} */
export function notices(message, resends) {
  const { reason, error } = message;
  const link = (id, text) => id && h("p", { class: "notice busy" }, h("a", { href: href("messages", { id }) }, text));
  const note = (tone, text) => h("p", { class: `notice ${tone}` }, text);
  const isPlain = ["scheduled", "paused", "cancelled", "replaced", "suppressed"].includes(reason);
  const saysMore = !isPlain && error !== lastRefusal(message);
  const dismissed = message.dismissed && !message.retried_as && !resends.length;
  return [
    reason && h("div", { class: `notice ${toneOf(message.state)}` },
      t.sentence(t.reasons[reason] ?? reason),
      saysMore && diagnosis(error)),
    inDoubt(message) ? note("warn", t.mayHaveArrived) : message.maybe_duplicate && note("warn", t.maybeDuplicate),
    message.erased && note("idle", t.wasErased),
    // The service dismisses a failure that is resent, so of kept mail it is not known which of the two was done.
    dismissed && !message.erased && note("idle", message.kept ? t.wasDealtWith : t.wasDismissed),
    link(message.retry_of, t.retryOf),
    link(message.resend_of, t.resendOf),
    link(message.retried_as, t.retriedAs),
    link(message.replaced_by, t.replacedBy),
    resends.map(({ id, to }) => link(id, t.resentAs(to))),
  ];
}

/** @type {(message: Message, session: Session, busy: boolean) => unknown[]} */
export function actionButtons(message, session, busy) {
  const retryable = toRetry(message);
  const resendable = isResendable(message);
  const undecided = isUndelivered(message) && !message.retried_as && !message.replaced_by && !message.dismissed;
  return [
    h("fieldset", { class: "actions", disabled: busy },
      retryable && button("retry", "", [icon("retry"), busy ? t.working : t.retry], "primary"),
      resendable && [button("resend", "", [icon("mail"), t.resend]), button("resendElsewhere", "", t.resendElsewhere)],
      session.admin && undecided && button("dismiss", "", t.dismiss),
      session.cancel && message.state === "queued" && button("cancel", "", t.cancel)),
    retryable && resendable && h("p", { class: "difference muted" }, t.retryOrResend),
  ];
}

/** @type {(recipient: Recipient, message: Message, session: Session) => HTMLElement} */
function recipientRow(recipient, message, session) {
  const { address, state } = recipient;
  const mayBeListed = state === "suppressed" && address && session.service.suppresses;
  return h("li", {},
    h("div", { class: "spread" },
      h("a", { href: address && href("messages", { to: address }) }, addressOf(recipient)),
      recipientBadge(recipient, message)),
    reply(recipient),
    mayBeListed && h("a", { class: "why muted", href: href("suppressions", { q: address }) }, t.whySuppressed));
}

/** @type {(message: Message, session: Session) => HTMLElement} */
export const outcome = (message, session) => h("div", { class: "outcome" },
  h("section", {},
    h("h3", {}, t.recipients),
    h("ul", { class: "recipients" }, message.recipients.map((one) => recipientRow(one, message, session)))),
  h("section", {}, h("h3", {}, t.whatHappened), timeline(message)));

/** @type {(message: Message) => HTMLElement[]} */
export function identifiers(message) {
  const code = (text) => text && h("code", {}, text);
  const metadata = message.metadata && Object.entries(message.metadata);
  return [
    h("h3", {}, t.details),
    facts([
      [t.model, message.model],
      [t.queued, dateTime(message.queued_at)],
      ["ID", code(message.id)],
      ["Message-ID", code(message.message_id)],
      [t.providerID, code(message.provider_id)],
      [t.key, code(message.key)],
      [t.tag, message.tags?.map((tag) => h("a", { class: "chip", href: href("messages", { tag }) }, tag))],
      [t.metadata, metadata?.map(([name, value]) => h("p", {}, code(`${name}: ${value}`)))],
    ]),
  ];
}

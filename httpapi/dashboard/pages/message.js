// The panel of one message: it keeps the status current, and carries out what its buttons ask.

import { api, dashboardPath, messagePath, poll } from "../lib/api.js";
import { displayStatus } from "../lib/arrival.js";
import { h, href, icon, patch } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { addressOf, inDoubt, subjectOf } from "../lib/mail.js";
import { ask, empty, facts, onButton, storeKeeps } from "../lib/widgets.js";
import { identifiers, notices, actionButtons, outcome, toRetry } from "./message-details.js";
import { keptMail } from "./message-mail.js";
import { askToResend, askToResendElsewhere } from "./message-resend.js";

/** @import { Message, Page, Query, Service, Session } from "../lib/types.js" */
/** @import { Resend, Resending } from "./message-resend.js" */

/** @type {(message: Message) => Message["recipients"]} those whom a retry is for */
const unreached = ({ recipients, reason }) =>
  recipients.filter(({ state }) => state !== "sent" && (state !== "suppressed" || reason === "suppressed"));

// queuedAt reads the time that an id starts with: nanoseconds, in 64 of its first 65 bits.
function queuedAt(id) {
  const digits = "0123456789abcdefghjkmnpqrstvwxyz";
  const first65Bits = [...id.slice(0, 13)].reduce((n, digit) => n * 32 + digits.indexOf(digit), 0);
  return first65Bits / 2e6;
}

/** @type {(id: string, service: Service) => string} */
function whyGone(id, service) {
  const at = queuedAt(id);
  if (id.length !== 26 || !(at < Date.parse(service.now) + 60_000)) return t.neverStored;
  if (!service.durable && at < Date.parse(service.started)) return t.goneAtRestart;
  if (at < Date.parse(service.now) - service.retention) return t.goneByRetention;
  return service.durable ? t.neverStored : t.goneByOverflow;
}

// suppressedNow returns the recipients who would be skipped, for a dialog to say so. If it fails, it returns none,
// since the send checks again.
/** @type {(message: Message) => Promise<string[]>} */
const suppressedNow = ({ id }) => api(`${dashboardPath(id)}/suppressed`).then(({ addresses }) => addresses, () => []);

/** @type {(session: Session) => Page} */
export function messagePanel(session) {
  const header = h("header");
  const body = h("div");
  const mailSlot = h("div"); // never patched, since that would load the mail's frame anew
  const footer = h("div");
  const element = h("aside", { class: "card panel", tabindex: -1, "aria-label": t.message, hidden: true },
    header, body, mailSlot, footer);
  /** @type {Query} */
  let query = {};
  // shown is all that is known of the message in view. An action holds on to it, since the user may open another.
  /** @type {{message?: Message, instead?: HTMLElement, failure?: string, busy?: boolean, resends?: Resend[]}} */
  let shown = {};

  const closed = () => href("messages", { ...query, id: null });

  function draw() {
    const { message, instead, failure, busy, resends = [] } = shown;
    patch(header,
      h("div", { class: "spread" },
        message ? displayStatus(message).badge : h("span"),
        h("a", { class: "button quiet", href: closed(), "aria-label": t.close }, icon("close"))),
      message && h("h2", {}, subjectOf(message)));
    // A retry may have been made even though its answer was lost. Then there is no failure to show.
    const refusal = failure && !message?.retried_as && h("div", { class: "notice bad", role: "alert" }, failure);
    patch(body, message
      ? [refusal, notices(message, resends), actionButtons(message, session, busy), outcome(message, session)]
      : instead);
    patch(footer, message && identifiers(message));
  }

  async function act(question, effect, action, tone, request, recipients = shown.message.recipients) {
    const viewed = shown;
    const { message } = viewed;
    const names = facts([
      [t.subject, subjectOf(message)],
      [t.to, recipients.map(addressOf).join(", ")],
      ["ID", h("code", {}, message.id)],
    ]);
    if (!(await ask(question, names, effect, action, tone))) return;
    Object.assign(viewed, { busy: true, failure: null });
    draw();
    await request(message).then(
      (changes) => Object.assign(viewed.message, changes),
      (error) => (viewed.failure = error.message),
    );
    viewed.busy = false;
    draw();
    if (shown === viewed) element.focus({ preventScroll: true });
  }

  const doubt = (text) => inDoubt(shown.message) && text;

  async function retry() {
    const viewed = shown;
    const owed = unreached(viewed.message);
    const addresses = await suppressedNow(viewed.message);
    if (shown !== viewed || document.querySelector("dialog")) return;
    const mailable = owed.filter(({ address }) => !addresses.includes(address));
    const skipped = owed.filter((one) => !mailable.includes(one)).map(addressOf).join(", ");
    if (skipped && !mailable.length) {
      viewed.failure = t.retrySuppressed(skipped);
      return draw();
    }
    const send = async (message) => {
      const { id } = await api(`${messagePath(toRetry(message))}/retry`, { method: "POST" });
      return { retried_as: id };
    };
    const effects = [t.retryEffect, skipped && t.skipsSuppressed(skipped), doubt(t.retryUnknown)];
    return act(t.retryQuestion, effects, t.retry, "primary", send, mailable);
  }

  /** @type {() => Resending} */
  function resending() {
    const viewed = shown;
    /** @param {Resend} resend */
    function onQueued(resend) {
      viewed.resends = [...(viewed.resends ?? []), resend];
      draw();
      dispatchEvent(new Event("acted"));
    }
    return { message: viewed.message, service: session.service, onQueued };
  }

  async function resend() {
    const viewed = shown;
    const suppressed = await suppressedNow(viewed.message);
    if (shown !== viewed || !viewed.message || document.querySelector("dialog")) return;
    return askToResend(resending(), suppressed);
  }

  onButton(body, {
    retry,
    resend,
    resendElsewhere: () => askToResendElsewhere(resending()),
    dismiss: () => act(t.dismissQuestion, [t.dismissEffect], t.dismiss, "primary",
      ({ id }) => api(`${dashboardPath(id)}/dismiss`, { method: "POST" })),
    cancel: () => act(t.cancelQuestion, [t.cancelEffect, doubt(t.mayHaveArrived)], t.cancel, "danger",
      ({ id }) => api(messagePath(id), { method: "DELETE" })),
  });
  element.addEventListener("keydown", (event) => {
    if (event.key === "Escape") location.hash = closed();
  });

  function show(next, signal) {
    if (!next.id && element.contains(document.activeElement)) {
      const currentRow = /** @type {HTMLElement} */ (document.querySelector(".rows [aria-current]"));
      currentRow?.focus();
    }
    query = next;
    element.hidden = !query.id;
    shown = {};
    const viewed = shown;
    const mail = keptMail(signal);
    mailSlot.replaceChildren(mail.element);
    if (!query.id) return;
    draw();
    element.focus({ preventScroll: true });
    poll(signal, 1000, async () => {
      try {
        viewed.message = { retried_as: viewed.message?.retried_as, ...(await api(messagePath(next.id), { signal })) };
      } catch (error) {
        if (error.status !== 404) {
          viewed.instead = empty(t.cannotLoad, error.message);
          throw error;
        }
        const why = [whyGone(next.id, session.service), " ", storeKeeps(session.service)];
        Object.assign(viewed, { message: null, instead: empty(t.noMessages, why) });
      } finally {
        mail.follow(viewed.message);
        draw();
      }
    });
  }

  return { element, show };
}

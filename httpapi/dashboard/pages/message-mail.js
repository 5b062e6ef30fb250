// The mail that is kept of one message, in the viewer that the inbox uses.

import { api, dashboardPath, messagePath } from "../lib/api.js";
import { fileButtons, onFileButton } from "../lib/attachments.js";
import { h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { mailViewer } from "../lib/viewer.js";
import { button, facts, onButton } from "../lib/widgets.js";

/** @import { Message, ShownMail } from "../lib/types.js" */

/** @type {(id: string, mail: ShownMail) => HTMLElement} */
function viewer(id, mail) {
  const header = h("header", {}, facts([[t.from, mail.from], [t.attachments, fileButtons(mail)]]));
  onFileButton(header, () => ({
    mail,
    path: `${dashboardPath(id)}/mail`,
    emlPath: `${messagePath(id)}/eml`,
    emlName: `${id}.eml`,
  }));
  const body = mailViewer();
  body.show(mail);
  return h("div", { class: "preview" }, header, body.element);
}

/**
 * keptMail shows a message's kept mail while its panel is open. Give follow each new status, or null if there is none.
 * The service logs each reading, so the mail is fetched once, and after a failure only when the reader asks.
 * @type {(signal: AbortSignal) => {element: HTMLElement, follow: (message: ?Message) => void}}
 */
export function keptMail(signal) {
  const element = h("section", { class: "kept" });
  /** @type {?Message} the message whose mail is on screen, or on its way there */
  let reading = null;

  /** @type {(content: HTMLElement) => void} */
  const showUnderHeading = (content) => element.replaceChildren(h("h3", {}, t.keptMail), content);

  /** @type {(error: Error) => HTMLElement} */
  const failure = (error) => h("div", { class: "spread" },
    h("p", { class: "muted", role: "alert" }, t.cannotLoadMail(error.message)),
    button("read", "", t.loadAgain));

  async function read() {
    const { id } = reading;
    showUnderHeading(h("p", { class: "muted" }, t.loadingMail));
    const content = await api(`${dashboardPath(id)}/mail`, { signal, timeout: 60_000 })
      .then((mail) => viewer(id, mail), failure);
    if (reading) showUnderHeading(content); // it may have been erased meanwhile
  }

  /** @param {?Message} message */
  function follow(message) {
    if (message?.kept && !message.erased) {
      if (reading) return;
      reading = message;
      read();
      return;
    }
    reading = null;
    if (!message || message.erased) { // the page says why in its own place
      element.replaceChildren();
    } else if (!element.querySelector(".not-kept")) {
      element.replaceChildren(h("p", { class: "not-kept muted" }, t.notKept(message.model)));
    }
  }

  onButton(element, { read });
  return { element, follow };
}

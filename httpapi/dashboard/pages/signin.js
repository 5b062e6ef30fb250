import { api, keepToken } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { field } from "../lib/widgets.js";

/** @import { Session } from "../lib/types.js" */

/** @type {(session: Session) => boolean} whether the dashboard has a page for a token */
export const maySignIn = ({ support, editor }) => support || editor;

// signIn asks for a token until it gets one that may sign in, and resolves to the session.
// why says why the last token no longer works.
/** @type {(why: string | false) => Promise<Session>} */
export function signIn(why) {
  const input = h("input", { id: "token", type: "password", autocomplete: "current-password", required: true });
  const refusal = h("p", { class: "notice bad", role: "alert" }, why);
  const form = h("form", { class: "card" },
    h("img", { src: "assets/logo.svg", alt: "" }),
    h("h1", {}, t.signInTitle),
    h("p", { class: "muted" }, t.signInHint),
    field(t.token, input),
    refusal,
    h("button", { class: "primary" }, t.signIn));
  document.body.replaceChildren(h("main", { class: "sign-in" }, form));
  input.focus();

  return new Promise((resolve) => form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const token = input.value.trim();
    try {
      // A browser would refuse to send most such characters in a header.
      if (/[^!-~]/.test(token)) throw new Error(t.oddToken);
      const session = await api("dashboard/session", { token });
      if (!session.known) throw new Error(/^["'].*["']$/.test(token) ? t.oddToken : t.wrongToken);
      if (!maySignIn(session)) throw new Error(t.notAdmin);
      keepToken(token);
      resolve(session);
    } catch (error) {
      refusal.textContent = error.message;
      input.select();
    }
  }));
}

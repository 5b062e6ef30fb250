// Small pieces that several pages share.

import { h, icon } from "./dom.js";
import { duration, moment, t } from "./i18n.js";

/** @import { Service } from "./types.js" */

const tones = {
  sent: "good", sending: "busy", queued: "busy", partial: "warn", unknown: "warn", expired: "warn", failed: "bad",
  cancelled: "idle", suppressed: "idle",
};

export const states = ["queued", "sending", "sent", "partial", "failed", "unknown", "expired", "cancelled"];

export const toneOf = (state) => tones[state];

export const badge = (tone, text) => h("span", { class: `badge ${tone}` }, text);

export const stateBadge = (state) => badge(tones[state], t.states[state]);

export const empty = (title, hint) =>
  h("div", { class: "empty" }, icon("mail"), h("strong", {}, title), hint && h("p", {}, hint));

// facts lists [name, value] pairs, and leaves out those without a value.
export function facts(pairs) {
  const known = pairs.filter(([, value]) => value);
  return h("dl", { class: "facts" }, known.map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]));
}

export const field = (label, control) => h("label", { class: "field" }, h("span", {}, label), control);

// button makes a button that carries the name of its action and that action's target, for onButton.
/** @type {(action: string, target: string | number, label: unknown, tone?: string) => HTMLButtonElement} */
export const button = (action, target, label, tone) =>
  h("button", { "data-key": action, value: target, class: tone }, label);

// onButton listens on a parent, since patch carries no listeners over.
/** @type {(parent: Element, actions: Record<string, (target: string) => unknown>) => void} */
export function onButton(parent, actions) {
  parent.addEventListener("click", (event) => {
    const pressed = /** @type {Element} */ (event.target).closest("button");
    actions[pressed?.dataset.key]?.(pressed.value);
  });
}

// pager links to the first page and to the next one. hrefAt returns the address of the page at a cursor.
export const pager = (cursor, next, hrefAt) => (cursor || next) && h("div", { class: "pager" },
  cursor && h("a", { class: "button", href: hrefAt(null) }, t.newest),
  next && h("a", { class: "button", href: hrefAt(next) }, t.older));

/** @type {(service: Service) => string} */
export const storeKeeps = ({ durable, retention, started }) =>
  (durable ? t.durableKeeps(duration(retention)) : t.memoryKeeps(moment(started), duration(retention)));

// ask shows a question in a modal dialog, with what it is about and what its effects are. It resolves to whether
// the user agreed. Leaving the page counts as a refusal.
// If submit is given, agreeing calls it first. If it fails, the dialog stays open with all that was typed.
/**
 * @type {(question: string, about: unknown, effects: (string | false)[], action: string, tone: string,
 *   submit?: () => Promise<unknown>) => Promise<boolean>}
 */
export function ask(question, about, effects, action, tone, submit) {
  const refusal = h("p", { class: "notice bad", role: "alert", hidden: true });
  const agree = h("button", { value: "yes", class: tone }, action);
  const dialog = h("dialog", { "aria-labelledby": "question" }, h("form", { method: "dialog" },
    h("h2", { id: "question" }, question),
    about,
    effects.map((effect) => effect && h("p", {}, effect)),
    refusal,
    h("footer", {}, h("button", { type: "button", value: "no", autofocus: true }, t.goBack), agree)));
  // The button that goes back does not submit the form, so that Enter in a field agrees.
  dialog.querySelector("[value=no]").addEventListener("click", () => dialog.close("no"));
  dialog.addEventListener("click", () => addEventListener("click", ignoreSecondClick, { capture: true, once: true }));
  dialog.addEventListener("submit", async (event) => {
    if (!submit) return;
    event.preventDefault();
    agree.disabled = true;
    const showRefusal = (error) => Object.assign(refusal, { textContent: error.message, hidden: false });
    await submit().then(() => dialog.close("yes"), showRefusal);
    agree.disabled = false;
  });
  addEventListener("hashchange", () => dialog.close("no"), { once: true });
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => {
    dialog.remove();
    resolve(dialog.returnValue === "yes");
  }));
}

// The first click of a double click closes a dialog, and the second would land on what lay beneath.
/** @param {MouseEvent} event */
function ignoreSecondClick(event) {
  if (event.detail < 2 || document.querySelector("dialog[open]")) return;
  event.preventDefault();
  event.stopPropagation();
}

// steadyRows returns the rows to show, which are usually the fresh ones. While the user is about to
// pick a row, those on screen are updated but keep their places, so that none moves under the pointer.
/** @type {<Row>(list: Element, shown: ?Row[], fresh: Row[], key: keyof Row) => Row[]} */
export function steadyRows(list, shown, fresh, key) {
  const hovered = matchMedia("(hover: hover)").matches && list.matches(":hover");
  const picking = list.querySelector(":focus-visible") || hovered;
  if (!picking || !shown?.length) return fresh;
  return shown.map((row) => fresh.find((other) => other[key] === row[key]) ?? row);
}

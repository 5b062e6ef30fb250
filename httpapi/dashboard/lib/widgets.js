// Small pieces that several pages share.

import { h, icon } from "./dom.js";
import { duration, moment, t } from "./i18n.js";

const tones = {
  sent: "good", sending: "busy", queued: "busy", partial: "warn", unknown: "warn", expired: "warn", failed: "bad",
  cancelled: "idle", suppressed: "idle",
};

export const states = ["queued", "sending", "sent", "partial", "failed", "unknown", "expired", "cancelled"];

export const toneOf = (state) => tones[state];

export const badge = (tone, text) => h("span", { class: `badge ${tone}` }, text);

export const stateBadge = (state) => badge(tones[state], t.states[state]);

export const empty = (title, hint) => h("div", { class: "empty" }, icon("mail"), h("strong", {}, title), hint && h("p", {}, hint));

// facts lists [name, value] pairs, but for those without a value.
export const facts = (pairs) =>
  h("dl", { class: "facts" }, pairs.filter(([, value]) => value).map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]));

export const field = (label, control) => h("label", { class: "field" }, h("span", {}, label), control);

// button names its action and what that is done to, for onButton.
export const button = (action, target, label, tone) => h("button", { "data-key": action, value: target, class: tone }, label);

// onButton listens on a parent, since patch carries no listeners over.
export function onButton(parent, actions) {
  parent.addEventListener("click", (event) => {
    const pressed = event.target.closest("button");
    actions[pressed?.dataset.key]?.(pressed.value);
  });
}

// pager leads from the page at one cursor back to the first, and on to the next. hrefAt takes a cursor.
export const pager = (cursor, next, hrefAt) => (cursor || next) && h("div", { class: "pager" },
  cursor && h("a", { class: "button", href: hrefAt(null) }, t.newest),
  next && h("a", { class: "button", href: hrefAt(next) }, t.older));

export const storeKeeps = ({ durable, retention, started }) =>
  (durable ? t.durableKeeps(duration(retention)) : t.memoryKeeps(moment(started), duration(retention)));

// ask puts a question in a modal dialog, with what it is about and what will
// follow, and resolves to whether the user agreed. To leave the page is to refuse.
export function ask(question, about, effects, action, tone) {
  const dialog = h("dialog", { "aria-labelledby": "question" }, h("form", { method: "dialog" },
    h("h2", { id: "question" }, question),
    about,
    effects.map((effect) => effect && h("p", {}, effect)),
    h("footer", {}, h("button", { type: "button", value: "no", autofocus: true }, t.goBack), h("button", { value: "yes", class: tone }, action))));
  dialog.querySelector("[value=no]").addEventListener("click", () => dialog.close("no")); // it submits nothing, so Enter in a field agrees
  addEventListener("hashchange", () => dialog.close("no"), { once: true });
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => {
    dialog.remove();
    resolve(dialog.returnValue === "yes");
  }));
}

// steadyRows returns the rows to show: the fresh ones, unless the user is
// about to pick one, when those on screen are updated but stay where they are.
export function steadyRows(list, shown, fresh, key) {
  const picking = list.querySelector(":focus-visible") || (matchMedia("(hover: hover)").matches && list.matches(":hover"));
  if (!picking || !shown?.length) return fresh;
  return shown.map((row) => fresh.find((other) => other[key] === row[key]) ?? row);
}

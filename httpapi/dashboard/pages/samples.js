// The form of a model's sample params. Text is typed as it is, and anything else as JSON.

import { h, patch } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { browserStore } from "../lib/storage.js";
import { button, onButton } from "../lib/widgets.js";

/** @import { ModelPage } from "../lib/types.js" */

function isJSON(text) {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

export function samplesForm(session, onChange) {
  const typed = browserStore("params", session); // by model, then by param; null leaves one out
  const element = h("section", { class: "card samples" });
  /** @type {ModelPage} */
  let modelPage;
  let names = [];

  const own = () => new Map(typed.get(modelPage.model));
  const given = (name) => new Map(modelPage.sample).get(name);
  const isText = (name) => given(name)?.startsWith('"');
  const inSample = (name) => (isText(name) ? JSON.parse(given(name)) : given(name));
  const shown = (name) => (own().has(name) ? own().get(name) : inSample(name)) ?? "";
  // Empty text is a value. Anything else that is empty is left out.
  const isSent = (name) => Boolean(shown(name) || (isText(name) && own().get(name) !== null));

  // show lists the sample's params, and then the others that the templates use.
  function show(next, variables) {
    modelPage = next;
    names = [...new Set([...new Map(modelPage.sample).keys(), ...variables])];
    patch(element,
      h("header", { class: "spread" }, h("h2", {}, t.params), own().size > 0 && button("reset", "", t.resetParams)),
      h("p", { class: "muted" }, !names.length ? t.noParams : modelPage.made_up ? t.madeUp : t.paramsHint),
      names.map((name) => h("label", { "data-key": name }, h("code", {}, name), h("textarea", {
        name, rows: Math.min(8, Math.max(shown(name).split("\n").length, Math.ceil(shown(name).length / 50))),
        placeholder: isSent(name) ? t.emptyText : t.notSent, spellcheck: "false", autocapitalize: "off",
      }), isSent(name) && !shown(name) && button("omit", name, t.leaveOut))));
    for (const area of element.querySelectorAll("textarea")) {
      if (area.value !== shown(area.name)) area.value = shown(area.name);
    }
  }

  // json writes the params itself, since JavaScript's numbers would lose digits.
  function json() {
    return `{${names.filter(isSent).map((name) => {
      const text = shown(name);
      const isBrokenJSON = !isText(name) && !isJSON(text) && /^\s*[[{]/.test(given(name) ?? text);
      if (isBrokenJSON) throw Object.assign(new Error(), { fault: { kind: "bad_params", about: name } });
      return `${JSON.stringify(name)}:${!isText(name) && isJSON(text) ? text : JSON.stringify(text)}`;
    })}}`;
  }

  element.addEventListener("input", (event) => {
    const { target, isComposing } = /** @type {InputEvent & {target: HTMLTextAreaElement}} */ (event);
    typed.set(modelPage.model, [...own().set(target.name, target.value)]);
    if (!isComposing) onChange();
  });
  element.addEventListener("compositionend", onChange);
  onButton(element, {
    omit(name) {
      typed.set(modelPage.model, [...own().set(name, null)]);
      onChange();
    },
    reset() {
      typed.delete(modelPage.model);
      onChange();
    },
  });
  return { element, show, json };
}

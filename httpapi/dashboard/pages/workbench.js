// What the Templates and Brand pages share: one model's texts with the user's drafts, a preview, and the buttons
// that test and publish. The preview follows typing, changes to the files, and what others publish.

import { api, poll } from "../lib/api.js";
import { h, href, patch } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { browserStore } from "../lib/storage.js";
import { onButton } from "../lib/widgets.js";
import { drafts } from "./draft.js";
import { previewPane, statusOf } from "./preview.js";
import { publish, sendTest } from "./publish.js";
import { samplesForm } from "./samples.js";

/** @import { Item, Preview, Session, ModelPage } from "../lib/types.js" */

const typingPause = 200;

/**
 * @typedef {object} Side the half of a workbench in which one writes
 * @property {"templates" | "brand"} page
 * @property {HTMLElement} element
 * @property {(items: Item[]) => void} draw
 * @property {(items: Item[]) => unknown} links to other pages, for the heading
 * @property {(file: string, line: number) => void} goTo
 * @property {(model: ModelPage["models"][number]) => boolean} suits whether the page has anything to show of a model
 * @property {() => boolean} isFixed whether to preview the model's fixed content
 */

/** @typedef {ReturnType<typeof workbench>} Workbench */

/**
 * @param {Session} session
 * @param {Side} side
 */
export function workbench(session, side) {
  const draft = drafts(session);
  const views = browserStore("view", session); // by model: the item and the locale
  const samples = samplesForm(session, changed);
  const preview = previewPane((locale) => setView({ locale }));
  const models = h("select", { id: "model", "aria-label": t.model });
  const offers = h("div", { class: "actions offers" });
  const status = h("div", { class: "status", role: "status" });
  const element = h(
    "div",
    { class: "workbench", hidden: true },
    h("header", { class: "heading" }, h("h1", {}, t.pages[side.page]), models, offers),
    status,
    side.element,
    preview.element,
    samples.element,
  );
  /** @type {ModelPage} */
  let modelPage;
  /** @type {Preview} the last preview that had no mistake */
  let mail = {};
  /** @type {Preview} the last preview, good or not */
  let result = {};
  let images = {}; // the modelPage's images, by their keys
  let tried; // the revision and request of the last preview
  let typingTimer; // the timer that waits for a pause in typing
  let trying = false;
  let latestRequest = 0; // numbers the requests, since answers may come out of order

  /** @type {() => {item?: string, locale?: string}} */
  const view = () => views.get(modelPage.model) ?? {};
  const locales = () => result.locales ?? mail.locales ?? [];
  const locale = () => (locales().includes(view().locale) ? view().locale : "");
  const variables = () => result.variables ?? mail.variables ?? modelPage.variables ?? [];

  function trial() {
    const rest = { model: modelPage.model, locale: locale(), fixed: side.isFixed(), changes: draft.changes(modelPage) };
    return `{"params":${samples.json()},${JSON.stringify(rest).slice(1)}`;
  }

  function draw() {
    const items = draft.items(modelPage);
    const ready = !result.fault && items.some((item) => item.draft) && !items.some((item) => item.stale);
    element.hidden = false;
    patch(
      models,
      modelPage.models.filter(side.suits).map(({ name }) => h("option", { value: name }, name)),
    );
    if (models.value !== modelPage.model) models.value = modelPage.model;
    const mayPublish = !modelPage.read_only;
    patch(
      offers,
      side.links(items),
      mayPublish && h("a", { class: "button", href: href("history", { model: modelPage.model }) }, t.history),
      h("button", { "data-key": "test", disabled: Boolean(result.fault) }, t.sendTest),
      mayPublish && h("button", { "data-key": "publish", class: "primary", disabled: !ready }, `${t.publish}…`),
    );
    patch(status, statusOf(modelPage, result, items.filter((item) => item.draft).length, draft.isSaved()));
    side.draw(items);
    samples.show(modelPage, variables());
    preview.show({ modelPage, mail, isOutdated: Boolean(result.fault), locales: locales(), locale: locale() });
  }

  // render asks for one preview at a time, until it has that of the latest text.
  async function render() {
    while (!trying) {
      const { model, revision } = modelPage;
      try {
        const text = trial();
        if (tried === revision + text) return;
        trying = true;
        const answer = await api("dashboard/preview", { method: "POST", body: text });
        if (model !== modelPage.model) continue;
        result = answer;
        tried = revision + text;
        if (!answer.fault) mail = answer;
      } catch (error) {
        if (!error.fault) throw error;
        result = { fault: error.fault };
        tried = null;
        return;
      } finally {
        trying = false;
        draw();
      }
    }
  }

  function changed() {
    draw();
    clearTimeout(typingTimer);
    // A failure is ignored here, since the next poll tries again and shows any error.
    typingTimer = setTimeout(() => render().catch(() => {}), typingPause);
  }

  // typed updates the preview, unless an input method has yet to finish a word.
  /** @param {boolean} composing */
  function typed(composing) {
    if (composing) clearTimeout(typingTimer);
    else changed();
  }

  /** @param {ReturnType<typeof view>} at */
  function setView(at) {
    views.set(modelPage.model, { ...view(), ...at });
    changed();
  }

  async function refresh(model, signal) {
    const thisRequest = ++latestRequest;
    const next = await api("dashboard/content", { query: { model, images: Object.keys(images).join(",") }, signal });
    if (thisRequest !== latestRequest || !next.model) return;
    if (next.model !== modelPage?.model) {
      mail = {};
      result = {};
      tried = null;
    }
    const known = { ...images, ...next.images };
    images = {};
    const imageAt = (key) => key && (images[key] = known[key]);
    const withImages = (item) =>
      item.role === "image" ? { ...item, text: imageAt(item.text), file: imageAt(item.file) } : item;
    modelPage = { ...next, items: (next.items ?? []).map(withImages) };
    draw();
    await render();
  }

  onButton(element, {
    goTo(place) {
      const [file, line] = JSON.parse(place);
      side.goTo(file, line);
    },
    test: () => sendTest(session, modelPage, trial()),
    async publish() {
      await publish(
        draft,
        modelPage,
        variables().filter((name) => !modelPage.variables?.includes(name)),
        () => refresh(modelPage.model),
      );
      changed();
    },
  });
  models.addEventListener("change", () => (location.hash = href(side.page, { model: models.value })));

  return {
    element,
    draft,
    view,
    setView,
    changed,
    typed,
    locale,
    modelPage: () => modelPage,
    mail: () => mail,
    fault: () => result.fault,
    // params are those that a text may print.
    params: () => [...new Set([...new Map(modelPage.sample).keys(), ...(modelPage.variables ?? [])])],
    show: (query, signal) => poll(signal, 1000, () => refresh(query.model, signal)),
  };
}

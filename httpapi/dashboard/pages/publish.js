// What can be done with a draft: sending a test of it, and publishing it.

import { perform, post } from "../lib/actions.js";
import { api } from "../lib/api.js";
import { diff } from "../lib/diff.js";
import { h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { browserStore } from "../lib/storage.js";
import { ask, field } from "../lib/widgets.js";
import { itemTitle } from "./history.js";

/** @import { Item, Session, ModelPage } from "../lib/types.js" */
/** @import { Drafts } from "./draft.js" */

// filesOf returns the files' texts as the page showed them, so that the service can refuse if one has changed.
/** @type {(items: Item[]) => Record<string, string>} */
const filesOf = (items) =>
  Object.fromEntries(items.map(({ name, text, file, edited }) => [name, edited ? (file ?? "") : text]));

const choice = (box, label) => h("label", { class: "choice" }, box, label);

// lossesOf returns a notice to confirm if readers would no longer get some param's value, and otherwise false.
function lossesOf({ lost, look_alikes: lookAlikes }) {
  const lines = new Set([
    ...lost.map(({ name, model, locale }) => t.lostParam(name, model, locale)),
    ...lookAlikes.map(({ file, line, about }) => `${t.faultAt(itemTitle(file), line)}: ${t.faults.look_alike(about)}`),
  ]);
  return (
    lines.size > 0 &&
    h(
      "div",
      { class: "notice warn confirm" },
      [...lines].map((line) => h("div", {}, line)),
      choice(h("input", { id: "confirm-loss", type: "checkbox", required: true }), t.confirmLoss),
    )
  );
}

/** @type {(draft: Drafts, modelPage: ModelPage, newParams: string[], refresh: () => Promise<void>) => Promise<void>} */
export const publish = (draft, modelPage, newParams, refresh) =>
  perform(async () => {
    const list = draft.items(modelPage).filter((item) => item.draft);
    const changes = draft.changes(modelPage);
    const review = await post("dashboard/review", { changes });
    const others = [...new Set(list.flatMap((item) => item.models))].filter((model) => model !== modelPage.model);
    const conflicts = list.filter((item) => item.conflict && (item.draft.text ?? "") !== (item.file ?? ""));
    const overrule = h("input", { id: "end-conflict", type: "checkbox" });
    const note = h("input", { id: "note", maxlength: 300, autofocus: true, autocomplete: "off" });
    const about = [
      h(
        "div",
        { class: "diffs" },
        list.map((item) => diff(itemTitle(item.name), item.text, item.draft.text)),
      ),
      lossesOf(review),
      conflicts.length > 0 &&
        h(
          "div",
          { class: "notice warn confirm" },
          t.conflictStays(conflicts.map(({ name }) => itemTitle(name)).join(", ")),
          choice(overrule, t.overrule),
        ),
      field(t.note, note),
    ];
    const effects = [
      t.publishEffect,
      others.length > 0 && t.alsoReaches(others.join(", ")),
      newParams.length > 0 && t.newParams(newParams.join(", ")),
    ];
    if (!(await ask(t.publishQuestion, about, effects, t.publish, "primary"))) return;
    const { version } = await post("v1/content", {
      base: modelPage.version,
      changes,
      files: filesOf(list),
      note: note.value.trim(),
      overrule: overrule.checked,
    });
    await refresh().catch(() => {}); // the next poll shows any error
    draft.published(list);
    return t.didPublish(version);
  });

// keepOverFile ends an item's conflict in favour of the text in use.
/** @type {(modelPage: ModelPage, item: Item) => Promise<void>} */
export const keepOverFile = (modelPage, item) =>
  perform(async () => {
    const { version } = await post("v1/content", {
      base: modelPage.version,
      changes: { [item.name]: item.text },
      files: filesOf([item]),
      overrule: true,
    });
    return t.didPublish(version);
  });

// How long to follow a test, and how often to ask, in milliseconds.
const testTimeout = 15_000;
const testPause = 300;

// outcomeOf resolves to a test's outcome once the server has answered, or once the time is up.
async function outcomeOf(id) {
  for (const deadline = Date.now() + testTimeout; ;) {
    const outcome = await api(`dashboard/tests/${id}`);
    const isWaiting = ["queued", "sending"].includes(outcome.state);
    if (!isWaiting || outcome.reply || Date.now() > deadline) return { ...outcome, isWaiting };
    await new Promise((resolve) => setTimeout(resolve, testPause));
  }
}

// sendTest takes the JSON text of the trial that the preview shows.
/** @type {(session: Session, modelPage: ModelPage, trial: string) => Promise<void>} */
export const sendTest = (session, modelPage, trial) =>
  perform(async () => {
    const addresses = browserStore("address", session);
    const to = h("input", {
      id: "test-to",
      type: "email",
      required: true,
      autofocus: true,
      value: addresses.get("test"),
    });
    const effects = [
      t.testEffect,
      !session.admin && t.testTo(session.test_to?.join(", ")),
      modelPage.paused && t.testPaused,
    ];
    if (!(await ask(t.sendTest, field(t.yourAddress, to), effects, t.send, "primary"))) return;
    addresses.set("test", to.value);
    const { id } = await api("v1/content/test", {
      method: "POST",
      body: `{"to":${JSON.stringify(to.value)},${trial.slice(1)}`,
    }).catch((error) => {
      throw error.status === 403 ? new Error(t.testTo(session.test_to?.join(", "))) : error;
    });
    if (modelPage.paused) return t.testWaits(to.value, "");
    const { state, reply, isWaiting } = await outcomeOf(id);
    if (isWaiting) return t.testWaits(to.value, reply);
    if (state !== "sent") throw new Error(t.testFailed(to.value, reply || t.states[state]));
    return t.didTest(to.value);
  }, "test");

// The History page: who published what, with buttons to undo a version or go back to one.

import { perform, post } from "../lib/actions.js";
import { api, poll } from "../lib/api.js";
import { diff } from "../lib/diff.js";
import { h, href, patch } from "../lib/dom.js";
import { moment, t } from "../lib/i18n.js";
import { ask, badge, button, empty, facts, onButton, pager } from "../lib/widgets.js";

// itemTitle returns a readable title for an item that is in the config, such as "model:news:subject".
export const itemTitle = (name) =>
  name === "config:brand"
    ? t.pages.brand
    : name.replace(/^model:(.*):(subject|content)$/s, (_, model, role) => `${model} · ${t.roles[role]}`);

function noteOf(entry) {
  if (entry.note) return entry.note;
  if (entry.undoes) return t.undid(entry.undoes);
  return entry.reverts_to === undefined ? t.noNote : t.wentBack(entry.reverts_to);
}

// goBack shows what a revert would change, and whose work it would take back, and makes it if the user agrees.
/** @type {(request: {to: number} | {undo: number}, question: string) => Promise<void>} */
const goBack = (request, question) =>
  perform(async () => {
    const { items, version: base, takes_back: taken } = await post("v1/content/revert", { ...request, dry_run: true });
    if (!items.length) return t.nothingToRevert;
    const about = [
      h(
        "p",
        {},
        items.map((name) => h("code", { class: "chip" }, itemTitle(name))),
      ),
      taken && [
        h("p", {}, t.takesBack),
        facts(
          taken.map((entry) => [
            t.version(entry.version),
            [entry.by, noteOf(entry), entry.items.map(itemTitle).join(", ")].filter(Boolean).join(" · "),
          ]),
        ),
      ],
    ];
    if (!(await ask(question, about, ["undo" in request && t.undoEffect, t.revertEffect], t.revert, "primary"))) return;
    return t.didRevert((await post("v1/content/revert", { ...request, base })).version);
  });

export function historyPage() {
  const list = h("div", { class: "card index" });
  const back = h("a", { class: "button offers" }, t.backToEditor);
  const element = h("div", { class: "split" }, h("header", { class: "heading" }, h("h1", {}, t.history), back), list);
  const differences = new Map(); // by version, once asked for
  let page;
  let query;

  const row = (entry, latest) =>
    h(
      "li",
      { "data-key": entry.version },
      h(
        "div",
        { class: "spread" },
        h(
          "div",
          {},
          h("strong", {}, t.version(entry.version)),
          " ",
          latest && badge("good", t.latest),
          h("p", {}, noteOf(entry)),
          h("p", { class: "muted" }, [entry.by, moment(entry.at)].filter(Boolean).join(" · ")),
        ),
        h(
          "div",
          { class: "actions" },
          button("undo", entry.version, t.undo),
          !latest && button("revert", entry.version, t.revertTo),
        ),
      ),
      h(
        "details",
        { "data-version": entry.version },
        h("summary", {}, entry.items.map(itemTitle).join(", ")),
        differences.get(entry.version)?.map(({ name, before, after }) => diff(itemTitle(name), before, after)),
      ),
    );

  function draw() {
    patch(
      list,
      page.versions.length
        ? h(
            "ol",
            { class: "versions" },
            page.versions.map((entry, i) => row(entry, i === 0 && !query.cursor)),
            !page.next && h("li", { class: "spread" }, h("strong", {}, t.version(0)), button("revert", 0, t.revertTo)),
          )
        : empty(t.noVersions, t.noVersionsHelp),
      pager(query.cursor, page.next, (cursor) => href("history", { ...query, cursor })),
    );
  }

  onButton(list, {
    undo: (version) => goBack({ undo: Number(version) }, t.undoQuestion(Number(version))),
    revert: (to) => goBack({ to: Number(to) }, t.revertQuestion(Number(to))),
  });
  list.addEventListener(
    "toggle",
    ({ target }) => {
      if (!(target instanceof HTMLDetailsElement)) return;
      const version = Number(target.dataset.version);
      if (!target.open || differences.has(version)) return;
      perform(async () => {
        differences.set(version, (await api(`v1/content/versions/${version}`)).items);
        draw();
      }, `compare ${version}`);
    },
    { capture: true },
  );

  function show(asked, signal) {
    back.href = href("templates", { model: asked.model });
    poll(signal, 1000, async () => {
      page = await api("v1/content/versions", { query: { cursor: asked.cursor }, signal });
      query = asked;
      draw();
    });
  }

  return { element, show };
}

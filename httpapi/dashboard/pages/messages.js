// Finds messages, and offers what can be done to all that were found.

import { cancelAll, erase, retryAll, save } from "../lib/actions.js";
import { api, poll } from "../lib/api.js";
import { displayStatus } from "../lib/arrival.js";
import { h, href, icon, patch } from "../lib/dom.js";
import { moment, t } from "../lib/i18n.js";
import { addressees, marks, subjectOf } from "../lib/mail.js";
import { button, empty, onButton, pager, states, steadyRows, storeKeeps } from "../lib/widgets.js";
import { messagePanel } from "./message.js";

/** @import { Message, Page, Query, Session } from "../lib/types.js" */

const views = ["waiting", "undelivered", "duplicates"];
const terms = { to: t.to, q: t.addressPart, tag: t.tag, key: t.key };

/** @type {(query: Query) => Query} */
const filterOf = ({ model, state, view, to, q, tag, key, since, until }) =>
  ({ model, state, view, to, q, tag, key, since, until });

// A page of a search for part of an address can be empty, and not the last.
/** @type {(query: Query, signal: AbortSignal) => Promise<{messages: Message[], next?: string}>} */
async function find(query, signal) {
  let page = { messages: [], next: query.cursor };
  do page = await api("v1/messages", { query: { ...filterOf(query), cursor: page.next }, signal });
  while (!page.messages.length && page.next);
  return page;
}

/** @type {(message: Message, query: Query) => HTMLElement} */
function row(message, query) {
  return h("li", { "data-key": message.id },
    h("a", { href: href("messages", { ...query, id: message.id }), "aria-current": message.id === query.id && "true" },
      displayStatus(message).badge,
      h("strong", { class: "clip" }, addressees(message)),
      h("span", { class: "subject clip" }, marks(message), subjectOf(message)),
      h("span", { class: "model clip muted" }, message.model),
      h("time", { class: "muted" }, moment(message.queued_at))));
}

// actionButtons leaves out what the token may not do, and any bulk action that would affect more than is listed.
/** @type {(query: Query, session: Session) => unknown[]} */
function actionButtons({ model, state, view, to, q, tag, key, since, until }, session) {
  const bulk = !to && !q && (model || state || view || tag || key || since || until);
  const lists = (wantedView, ...wanted) =>
    bulk && (view ?? wantedView) === wantedView && wanted.includes(state ?? wanted[0]);
  return [
    session.admin && lists("undelivered", "failed", "partial", "unknown", "expired") &&
      button("retryAll", "", [icon("retry"), t.retryAll.button]),
    session.cancel && lists("waiting", "queued") && button("cancelAll", "", t.cancelAll.button),
    session.admin && session.full && to && button("erase", to, t.eraseButton),
    session.admin && button("download", "", t.exportCSV),
  ];
}

// localTime is for an input of type datetime-local.
function localTime(time) {
  if (!Date.parse(time)) return "";
  const offset = new Date(time).getTimezoneOffset() * 60_000;
  return new Date(Date.parse(time) - offset).toISOString().slice(0, 16);
}

/** @type {(session: Session) => Page} */
export function messagesPage(session) {
  const model = h("select", { id: "model", "aria-label": t.model });
  const state = h("select", { id: "state", "aria-label": t.state },
    new Option(t.allStates, ""),
    views.map((view) => new Option(t.views[view], view)),
    h("hr"),
    states.map((one) => new Option(t.states[one], one)));
  const [since, until] = ["since", "until"].map((id) => h("input", { id, type: "datetime-local" }));
  const chips = h("div", { class: "actions" });
  const actions = h("div", { class: "actions offers" });
  const list = h("ul", { class: "rows messages" });
  const footer = h("div");
  const panel = messagePanel(session);
  const labelled = (text, input) => h("label", {}, h("span", {}, text), input);
  const filters = h("div", { class: "filters" }, model, state, labelled(t.since, since), labelled(t.until, until));
  const element = h("div", { class: "split" },
    h("header", { class: "heading" }, h("h1", {}, t.pages.messages), chips, actions, filters),
    h("section", { class: "card index" }, list, footer),
    panel.element);
  /** @type {Query} */
  let query = {};
  let models = [];

  const narrowed = (changes) => href("messages", { ...query, ...changes, cursor: null, id: null });
  const onChange = (control, changes) => control.addEventListener("change", () => {
    location.hash = narrowed(changes(control.value));
  });
  onChange(model, (value) => ({ model: value }));
  onChange(state, (value) => (views.includes(value) ? { view: value, state: null } : { view: null, state: value }));
  for (const input of [since, until]) onChange(input, (value) => ({ [input.id]: value && new Date(value).toJSON() }));
  onButton(actions, {
    retryAll: () => retryAll(query),
    cancelAll: () => cancelAll(query),
    download: () => save("v1/messages/export", "messages.csv", filterOf(query)),
    erase,
  });

  function showFilters() {
    // A model may have left the config, and still have mail.
    const names = new Set([...models.map(({ name }) => name), query.model].filter(Boolean));
    patch(model, new Option(t.allModels, ""), [...names].map((name) => new Option(name, name)));
    model.value = query.model ?? "";
    state.value = query.view ?? query.state ?? "";
    for (const input of [since, until]) {
      if (input.value !== localTime(query[input.id])) input.value = localTime(query[input.id]);
    }
    const chip = (name, label) => h("a", { class: "term", href: narrowed({ [name]: null }), title: t.clearSearch },
      h("span", { class: "muted" }, label), h("span", { class: "clip" }, query[name]), icon("close"));
    patch(chips, Object.entries(terms).map(([name, label]) => query[name] && chip(name, label)));
    patch(actions, actionButtons(query, session));
  }

  /** @type {?Message[]} */
  let shown;
  let latestRequest = 0; // numbers the requests, since answers may come out of order

  async function refresh(signal) {
    const thisRequest = ++latestRequest;
    const page = await find(query, signal);
    if (thisRequest !== latestRequest) return;
    shown = steadyRows(list, shown, page.messages, "id");
    patch(list, shown.map((message) => row(message, query)));
    patch(footer,
      !shown.length && empty(t.noMessages, [query.q && [t.searchHelp, " "], storeKeeps(session.service)]),
      pager(query.cursor, page.next, (cursor) => href("messages", { ...query, cursor, id: null })));
  }

  function show(next, signal) {
    const search = (of) => href("messages", { ...of, id: null });
    if (search(next) !== search(query)) { // the last search's rows must not stand under this one's filters
      patch(list);
      patch(footer, empty(t.searching));
      scrollTo(0, 0);
    }
    if (!list.childElementCount || !shown?.some(({ id }) => id === next.id)) shown = null;
    query = Object.fromEntries(Object.entries(next).filter(([, value]) => value));
    element.classList.toggle("open", Boolean(query.id));
    panel.show(query, signal);
    showFilters();
    addEventListener("acted", () => { // rows keep their places for others' changes, but not for the user's own
      shown = null;
      refresh(signal).catch(() => {}); // the next poll tries again, and shows any error
    }, { signal });
    poll(signal, query.q ? 15_000 : 2000, async () => {
      if (query.find) {
        location.replace(href("messages", await api("dashboard/meaning", { query: { text: query.find }, signal })));
        return;
      }
      if (!models.length) {
        ({ models } = await api("v1/models", { signal }));
        showFilters();
      }
      await refresh(signal);
    });
  }

  return { element, show };
}

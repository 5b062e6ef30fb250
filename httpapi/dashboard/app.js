// What surrounds every page: sign-in, navigation, search and routing.

import { progress } from "./lib/actions.js";
import { api, failures, forgetToken, hasToken, poll } from "./lib/api.js";
import { h, href, icon } from "./lib/dom.js";
import { language, t } from "./lib/i18n.js";
import { brandPage } from "./pages/brand.js";
import { historyPage } from "./pages/history.js";
import { inboxPage } from "./pages/inbox.js";
import { messagesPage } from "./pages/messages.js";
import { overviewPage } from "./pages/overview.js";
import { maySignIn, signIn } from "./pages/signin.js";
import { suppressionsPage } from "./pages/suppressions.js";
import { templatesPage } from "./pages/templates.js";

/** @import { Page, Session } from "./lib/types.js" */

// A page is a function of the session. It returns its element, and
// show(query, signal), which keeps it current until the signal is aborted.
/** @type {Record<string, (session: Session) => Page>} */
const pages = {
  overview: overviewPage, messages: messagesPage, suppressions: suppressionsPage, inbox: inboxPage,
  templates: templatesPage, history: historyPage, brand: brandPage,
};

// These are reached from the Templates page, and have no tab of their own.
const underTemplates = ["history", "brand"];

/** @type {(session: Session) => string[]} the pages that a token can use, its home page first */
const tabNames = (session) => [
  session.admin && "overview",
  session.support && "messages",
  session.support && session.service.suppresses && "suppressions",
  session.editor && "templates",
  session.inbox && "inbox",
].filter(Boolean);

// The pages are built for these rights, so a change in any of them loads the dashboard anew.
const rights = ["admin", "support", "editor", "cancel", "full"];

function searchForm() {
  const input = h("input", {
    id: "search", type: "search", placeholder: t.searchHint, "aria-label": t.searchHint,
    autocomplete: "off", autocapitalize: "off", spellcheck: "false",
  });
  const shortcut = h("kbd", { "aria-hidden": "true" }, "/");
  const form = h("form", { class: "search", role: "search" }, icon("search"), input, shortcut);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    location.hash = href("messages", { find: input.value.trim() });
  });
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || document.activeElement.matches("input, textarea, select")) return;
    event.preventDefault();
    input.select();
  });
  return form;
}

function signOutButton(name) {
  const label = t.signOut(name);
  const button = h("button", { id: "sign-out", class: "quiet", title: label, "aria-label": label }, icon("leave"));
  button.addEventListener("click", signOut);
  return button;
}

function signOut() {
  forgetToken();
  location.reload();
}

/** @type {(session: Session) => void} */
function start(session) {
  const names = tabNames(session);
  const reachable = session.editor ? [...names, ...underTemplates] : names;
  const tabs = names.map((name) => h("a", { href: href(name) }, t.pages[name]));
  const search = searchForm();
  const trouble = h("p", { class: "trouble", role: "alert", hidden: true });
  const main = h("main");
  document.body.replaceChildren(
    h("header", { class: "bar" }, h("div", {},
      h("a", { class: "brand", href: href(names[0]) }, h("img", { src: "assets/logo.svg", alt: "" }), "mailpool"),
      h("nav", { "aria-label": t.navigation }, tabs),
      session.support && search,
      hasToken() && signOutButton(session.name))),
    trouble,
    main,
    progress);

  addEventListener("polled", () => {
    const [error] = failures.values();
    trouble.textContent = session.service?.store_away ? t.storeAway : error ? t.stale(error.message) : "";
    trouble.hidden = !trouble.textContent;
  });

  let current, visit;
  function route() {
    const url = new URL(location.hash.slice(1), location.origin);
    const name = reachable.find((n) => url.pathname === `/${n}`) ?? names[0];
    if (current?.name !== name) {
      current = { name, ...pages[name](session) };
      main.replaceChildren(current.element);
      scrollTo(0, 0);
    }
    const section = underTemplates.includes(name) ? "templates" : name;
    tabs.forEach((tab, i) => (tab.ariaCurrent = names[i] === section ? "page" : null));
    document.title = `${t.pages[section]} · mailpool`;
    search.querySelector("input").value = url.searchParams.get("find") ?? "";
    visit?.abort();
    visit = new AbortController();
    current.show(Object.fromEntries(url.searchParams), visit.signal);
  }
  addEventListener("hashchange", route);
  route();

  poll(new AbortController().signal, 2000, async () => {
    const fresh = await api("dashboard/session", { timeout: 5000 });
    if (rights.some((right) => fresh[right] !== session[right])) return location.reload();
    const restarted = fresh.service?.started !== session.service?.started;
    Object.assign(session, fresh);
    if (restarted && current.name === "inbox") { // after a restart, the inbox's numbers stand for other mail
      current = null;
      route();
    }
  });
}

// The first request is repeated until the service answers.
/** @type {() => Promise<Session>} */
function firstSession() {
  const done = new AbortController();
  const explain = () => failures.forEach((error) => {
    document.body.replaceChildren(h("p", { class: "trouble", role: "alert" }, error.message));
  });
  addEventListener("polled", explain, { signal: done.signal });
  return new Promise((resolve) => poll(done.signal, 2000, async () => {
    resolve(await api("dashboard/session"));
    done.abort();
  }));
}

document.documentElement.lang = language;
const session = await firstSession();
const why = hasToken() && (session.known ? t.tokenDemoted : t.tokenRevoked);
if (!maySignIn(session)) forgetToken();
start(maySignIn(session) ? session : await signIn(why));

// A model's texts, one to a tab, beside the preview.

import { h, href, patch } from "../lib/dom.js";
import { editor } from "../lib/editor.js";
import { t } from "../lib/i18n.js";
import { allTools, toolbar } from "../lib/toolbar.js";
import { button, onButton } from "../lib/widgets.js";
import { itemTitle } from "./history.js";
import { aboutItem, itemActions, localeOf, markOf, mayChange, paramsFor, textOf } from "./item.js";
import { workbench } from "./workbench.js";

/** @import { Item, Page, Session, ModelPage } from "../lib/types.js" */

/** @type {(item: Item, chosen: boolean, faultyFile?: string) => HTMLElement} */
function tabOf(item, chosen, faultyFile) {
  const title = t.roles[item.role] ?? item.original.replace(item.role === "image" ? /.*\// : /.*\/|\.[^.]*$/g, "");
  return h(
    "button",
    {
      "data-key": "choose",
      value: item.name,
      title: itemTitle(item.name),
      class: markOf(item, faultyFile),
      "aria-pressed": String(chosen),
    },
    title,
    localeOf(item) && h("small", {}, localeOf(item)),
  );
}

/** @type {(item: Item, modelPage: ModelPage) => string[]} */
function toolsFor({ role, name }, modelPage) {
  if (!modelPage.markdown || !(["body", "content", "footer"].includes(role) || /\.md$/i.test(name))) return [];
  return allTools.filter(
    (tool) => !(tool === "image" && role === "content") && !(tool === "button" && role === "footer"),
  );
}

/** @type {(session: Session) => Page} */
export function templatesPage(session) {
  const source = editor((text, composing) => {
    bench.draft.write(chosen(), text);
    bench.typed(composing);
  });
  const tools = toolbar(source, () => bench.draft.addImage(bench.modelPage()));
  const [tabs, about, picture] = ["tabs", "about", "picture"].map((name) => h("div", { class: name }));
  const element = h("section", { class: "card sources" }, tabs, about, tools.element, source.element, picture);
  const bench = workbench(session, {
    page: "templates",
    element,
    draw,
    links,
    goTo,
    suits: () => true,
    isFixed: () => chosen()?.role === "content",
  });

  // hasTab leaves out the brand, which has its own page, and any item that it would be of no use to change.
  /** @type {(item: Item) => boolean} */
  function hasTab({ role, name, text, draft, conflict }) {
    if (role === "brand") return false;
    if (draft || conflict) return true;
    return Boolean(text) && !name.startsWith("uploads/") && !(role === "subject" && bench.mail().own_subject);
  }

  /** @type {(items?: Item[]) => Item | undefined} */
  function chosen(items = bench.draft.items(bench.modelPage())) {
    const shown = items.filter(hasTab);
    return (
      shown.find(({ name }) => name === bench.view().item) ?? shown.find(({ role }) => role !== "subject") ?? shown[0]
    );
  }

  /** @type {(items: Item[]) => unknown} */
  function links(items) {
    const brand = items.find(({ role }) => role === "brand");
    return (
      brand &&
      h(
        "a",
        { class: "button", href: href("brand", { model: bench.modelPage().model }) },
        t.pages.brand,
        h("span", { class: markOf(brand, bench.fault()?.file), hidden: !markOf(brand, bench.fault()?.file) }),
      )
    );
  }

  /** @param {Item[]} items */
  function draw(items) {
    const modelPage = bench.modelPage();
    const fault = bench.fault();
    const item = chosen(items);
    const isText = Boolean(item) && item.role !== "image";
    const may = isText && mayChange(item, modelPage);
    patch(
      tabs,
      items.filter(hasTab).map((one) => tabOf(one, one === item, fault?.file)),
    );
    patch(
      about,
      !item
        ? h("p", { class: "notice idle" }, t.nothingToEdit)
        : [
            aboutItem(item, modelPage, may && item.original && button("translate", "", t.translate)),
            item.role === "subject" && modelPage.markdown && h("p", { class: "notice idle" }, t.subjectOverruled),
          ],
    );
    tools.show(may ? { tools: toolsFor(item, modelPage), params: paramsFor(item, bench) } : { tools: [], params: [] });
    patch(
      picture,
      item?.role === "image" && [
        h("img", { src: textOf(item), alt: item.name }),
        h("p", { class: "muted" }, t.imageRule(modelPage.max_image / 1000)),
      ],
    );
    source.element.hidden = !isText;
    if (isText)
      source.show({
        name: item.name,
        text: textOf(item),
        readOnly: !may,
        faultyLine: fault?.file === item.name ? fault.line : 0,
      });
  }

  // choose keeps the preview's language, unless a translation would then hide the chosen item.
  function choose(name) {
    const items = bench.draft.items(bench.modelPage());
    const item = items.find((one) => one.name === name);
    if (!item) return;
    const { locale } = bench.view();
    const isHidden = items.some((one) => one.original && one.original === item.original && localeOf(one) === locale);
    bench.setView({ item: name, locale: localeOf(item) || (isHidden ? "" : locale) });
  }

  function goTo(file, line) {
    if (file === "config:brand") location.hash = href("brand", { model: bench.modelPage().model });
    choose(file);
    source.goTo(line);
  }

  onButton(element, {
    ...itemActions(bench),
    choose,
    translate: async () => choose(await bench.draft.translate(bench.modelPage(), chosen())),
  });
  return bench;
}

// The name, colour, logo and footer that frame every Markdown mail, beside the preview of one.

import { h, href, patch } from "../lib/dom.js";
import { editor } from "../lib/editor.js";
import { t } from "../lib/i18n.js";
import { toolbar } from "../lib/toolbar.js";
import { button, field, onButton } from "../lib/widgets.js";
import { aboutItem, itemActions, localeOf, mayChange, paramsFor, textOf } from "./item.js";
import { workbench } from "./workbench.js";

/** @import { Item, Page, Session } from "../lib/types.js" */
/** @typedef {Record<string, string>} Brand the keys of the config's brand */

// defaultColor is the theme's, for a brand that has none.
const defaultColor = "#2f5bd0";

// The brand's item has a line of "key: value" for each key.
/** @type {(text: string) => Brand} */
const parse = (text) =>
  Object.fromEntries([...text.matchAll(/^(\w+): ?(.*)$/gm)].map(([, key, value]) => [key, value]));
/** @type {(brand: Brand) => string} */
const format = (brand) =>
  Object.entries(brand)
    .map(([key, value]) => `${`${key}: ${value.trim()}`.trim()}\n`)
    .join("");

// forPicker returns a colour as #rrggbb, the only form that a colour input takes.
const forPicker = (color) =>
  /^#(?:[\da-f]{3}){1,2}$/i.test(color) ? color.replace(/^#(.)(.)(.)$/, "#$1$1$2$2$3$3").toLowerCase() : defaultColor;

/** @type {(session: Session) => Page} */
export function brandPage(session) {
  const plain = { autocomplete: "off", autocapitalize: "off", spellcheck: "false" };
  const inputs = {
    name: h("input", { id: "brand-name", name: "name", autocomplete: "off" }),
    url: h("input", { id: "brand-url", name: "url", inputmode: "url", placeholder: "https://example.com", ...plain }),
    color: h("input", { id: "brand-color", name: "color", placeholder: defaultColor, ...plain }),
  };
  const picker = h("input", { id: "brand-picker", name: "color", type: "color", "aria-label": t.brandKeys.color });
  const [about, logo, aboutFooter] = ["about", "logo", "about"].map((name) => h("div", { class: name }));
  const form = h(
    "fieldset",
    { class: "fields" },
    field(t.brandKeys.name, inputs.name),
    field(t.brandKeys.url, inputs.url),
    field(t.brandKeys.color, h("div", { class: "color" }, inputs.color, picker)),
    h("div", { class: "field" }, h("span", {}, t.brandKeys.logo), logo),
  );
  const source = editor(writeFooter);
  const tools = toolbar(source, () => bench.draft.addImage(bench.modelPage()));
  const footerPart = h(
    "div",
    { class: "footer" },
    h("h2", {}, t.roles.footer),
    aboutFooter,
    tools.element,
    source.element,
  );
  const element = h("section", { class: "card sources branding" }, about, form, footerPart);
  const bench = workbench(session, {
    page: "brand",
    element,
    draw,
    goTo,
    suits: (model) => model.markdown,
    isFixed: () => false,
    links() {
      const { model } = bench.modelPage();
      return h("a", { class: "button", href: href("templates", { model }) }, t.backToEditor);
    },
  });

  const allItems = () => bench.draft.items(bench.modelPage());
  const brandItem = (items = allItems()) => items.find(({ role }) => role === "brand");
  const hasOwnFooter = () => Boolean(bench.modelPage().own_brand?.includes("footer"));

  // footerItem is the footer in the preview's language.
  /** @type {(items?: Item[]) => Item} */
  function footerItem(items = allItems()) {
    const footers = items.filter(({ role }) => role === "footer");
    return (
      footers.find((item) => localeOf(item) === bench.locale()) ?? footers.find((item) => !localeOf(item)) ?? footers[0]
    );
  }

  /** @param {Brand} changes */
  function write(changes) {
    const item = brandItem();
    bench.draft.write(item, format({ ...parse(textOf(item)), ...changes }));
  }

  // writeFooter saves the footer's draft. An emptied footer is taken out of the brand, since no item may be empty.
  function writeFooter(text, composing) {
    const item = footerItem();
    const isShared = !hasOwnFooter() && !localeOf(item) && brandItem().editable;
    if (isShared) write({ footer: text ? item.name : "" });
    if (isShared && !text) bench.draft.discard(item);
    else bench.draft.write(item, text);
    bench.typed(composing);
  }

  /** @type {(name: string, items: Item[]) => unknown[]} */
  function logoOf(name, items) {
    const item = items.find((one) => one.name === name);
    const picture = item ? textOf(item) : bench.draft.upload(name);
    return [
      picture ? h("img", { src: picture, alt: t.brandKeys.logo }) : name && h("code", {}, name),
      h(
        "div",
        { class: "actions" },
        button("chooseLogo", "", name ? t.replaceImage : t.chooseImage),
        name && button("removeLogo", "", t.removeLogo),
      ),
      h("p", { class: "muted" }, t.imageRule(bench.modelPage().max_image / 1000)),
    ];
  }

  /** @param {Item[]} items */
  function draw(items) {
    const modelPage = bench.modelPage();
    const fault = bench.fault();
    const item = brandItem(items);
    form.hidden = footerPart.hidden = !item;
    if (!item) return patch(about, h("p", { class: "notice idle" }, t.noBrand));
    const brand = parse(textOf(item));
    const own = modelPage.own_brand?.map((key) => t.brandKeys[key] ?? t.roles.footer);
    patch(
      about,
      aboutItem(item, modelPage),
      own && h("p", { class: "notice idle" }, t.ownBrand(modelPage.model, own.join(", "))),
    );
    form.disabled = !mayChange(item, modelPage);
    for (const [key, input] of Object.entries(inputs)) {
      if (input.value.trim() !== brand[key]) input.value = brand[key]; // a space that was just typed stays
    }
    if (picker.value !== forPicker(brand.color)) picker.value = forPicker(brand.color);
    patch(logo, logoOf(brand.logo, items));

    const footer = footerItem(items);
    const may = mayChange(footer, modelPage);
    const text = brand.footer || hasOwnFooter() ? textOf(footer) : "";
    // The brand's notice already names the other models that share it, so the footer's leaves them out.
    const alone = { ...footer, models: [modelPage.model] };
    patch(aboutFooter, aboutItem(alone, modelPage, may && text && button("translate", "", t.translate)));
    tools.show(
      may
        ? { tools: ["bold", "italic", "link", "image"], params: paramsFor(footer, bench) }
        : { tools: [], params: [] },
    );
    source.show({ name: footer.name, text, readOnly: !may, faultyLine: fault?.file === footer.name ? fault.line : 0 });
  }

  function goTo(file, line) {
    const item = allItems().find(({ name }) => name === file);
    if (!item) return;
    if (item.role === "brand") return inputs[Object.keys(parse(textOf(item)))[line - 1]]?.focus();
    bench.setView({ item: file, locale: localeOf(item) });
    if (item.role === "footer") source.goTo(line);
    else location.hash = href("templates", { model: bench.modelPage().model });
  }

  form.addEventListener("input", (event) => {
    const { target, isComposing } = /** @type {InputEvent & {target: HTMLInputElement}} */ (event);
    write({ [target.name]: target.value });
    bench.typed(isComposing);
  });
  form.addEventListener("compositionend", bench.changed);
  const actions = itemActions(bench);
  onButton(element, {
    ...actions,
    // A new footer is two drafts: its text, and the brand's line that names it. They are discarded together.
    async discard(name) {
      await actions.discard(name);
      const brand = parse(textOf(brandItem()));
      const footer = allItems().find((item) => item.name === bench.modelPage().footer);
      if (brand.footer && !textOf(footer)) write({ footer: "" });
      if (!brand.footer && !hasOwnFooter()) bench.draft.discard(footer);
      bench.changed();
    },
    async chooseLogo() {
      const name = await bench.draft.addImage(bench.modelPage());
      if (name) write({ logo: name });
      bench.changed();
    },
    removeLogo() {
      write({ logo: "" });
      bench.changed();
    },
    async translate() {
      const name = await bench.draft.translate(bench.modelPage(), footerItem());
      if (name) bench.setView({ locale: localeOf(allItems().find((item) => item.name === name)) });
    },
  });
  return bench;
}

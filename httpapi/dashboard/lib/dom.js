// Building and updating elements. Strings only ever become text nodes and
// attribute values, so nothing that a user or a server wrote can be markup.

const present = (value) => value !== null && value !== undefined && value !== false && value !== "";

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (present(value)) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...children.flat(Infinity).filter(present));
  return element;
}

/** @typedef {Record<string, string | number | boolean>} Attributes One that is false, empty or null is left out. */

/**
 * @type {<Tag extends keyof HTMLElementTagNameMap>(tag: Tag, attributes?: Attributes, ...children: unknown[]) =>
 *   HTMLElementTagNameMap[Tag]}
 */
export const h = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

/** @type {(tag: keyof SVGElementTagNameMap, attributes?: Attributes, ...children: unknown[]) => SVGElement} */
export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// patch makes parent hold these children, changing as little as it can, so
// that focus and selected text outlive a refresh. Rows are matched by their
// data-key. Listeners are not carried over: listen on the parent.
/** @type {(parent: Element, ...children: unknown[]) => void} */
export function patch(parent, ...children) {
  reconcile(parent, h("div", {}, children));
}

function reconcile(parent, model) {
  const identity = (node) => `${node.nodeName} ${node.dataset?.key ?? ""}`;
  const spare = Map.groupBy(parent.childNodes, identity);
  const wanted = [...model.childNodes].map((node) => {
    const old = spare.get(identity(node))?.shift();
    if (old && !old.isEqualNode(node)) update(old, node);
    return old ?? node;
  });
  [...spare.values()].flat().forEach((node) => node.remove());
  wanted.forEach((node, i) => {
    if (parent.childNodes[i] !== node) parent.insertBefore(node, parent.childNodes[i] ?? null);
  });
}

function update(node, model) {
  if (node.nodeType === Node.TEXT_NODE) {
    node.data = model.data;
    return;
  }
  for (const name of node.getAttributeNames()) {
    if (!model.hasAttribute(name) && name !== "open") node.removeAttribute(name); // the user sets "open" by unfolding
  }
  for (const { name, value } of model.attributes) node.setAttribute(name, value);
  reconcile(node, model);
}

export function queryString(query) {
  const text = new URLSearchParams(Object.entries(query).filter(([, value]) => present(value))).toString();
  return text && `?${text}`;
}

// href is the address of one of the dashboard's pages.
/** @type {(page: string, query?: Record<string, string | number>) => string} */
export const href = (page, query = {}) => `#/${page}${queryString(query)}`;

const icons = {
  search: "M7 12A5 5 0 1 0 7 2a5 5 0 0 0 0 10Zm3.7-1.3L14 14",
  leave: "M6 2.5H3.5v11H6M10.5 5l3 3-3 3m3-3h-7",
  close: "m4 4 8 8m0-8-8 8",
  check: "m3.5 8.5 3 3 6-7",
  alert: "M8 3.5v5.5m0 3.2v.1",
  pause: "M6 4.5v7m4-7v7",
  retry: "M13 8a5 5 0 1 1-1.6-3.7M12 1.5v3.2H8.8",
  mail: "M2 3.5h12v9H2Zm0 .5 6 5 6-5",
  bold: "M4.5 8h4.3a2.5 2.5 0 0 1 0 5H4.5V3h3.6a2.5 2.5 0 0 1 0 5",
  italic: "M7 3h5M4 13h5m.5-10-3 10",
  link: "m6.5 9.5 3-3M7 4.5l1-1a3.2 3.2 0 0 1 4.5 4.5l-1 1M9 11.5l-1 1A3.2 3.2 0 0 1 3.5 8l1-1",
  button: "M3.5 4.5h9a2 2 0 0 1 2 2v3a2 2 0 0 1-2 2h-9a2 2 0 0 1-2-2v-3a2 2 0 0 1 2-2ZM5.5 8h5",
  heading: "M4 3v10m8-10v10M4 8h8",
  list: "M6 4h8M6 8h8m-8 4h8M2.5 4h.1m-.1 4h.1m-.1 4h.1",
  table: "M2 3h12v10H2Zm0 3.5h12M2 9.8h12M7 3v10",
  image: "M2 3h12v10H2Zm0 8.5L6 8l3 2.5L11 9l3 2.5M10.5 6h.1",
  clip: "m12.5 7.5-5 5a2.8 2.8 0 0 1-4-4l5.3-5.3a1.9 1.9 0 0 1 2.7 2.7L6.4 11a.9.9 0 0 1-1.3-1.3L9.8 5",
};

export const icon = (name) =>
  svg("svg", { class: "icon", viewBox: "0 0 16 16", "aria-hidden": "true" }, svg("path", { d: icons[name] }));

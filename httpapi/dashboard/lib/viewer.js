// Shows the body of a mail, as HTML or as text.
//
// The HTML is not trusted. It goes in a frame whose sandbox runs no script and
// whose policy loads nothing but, on request, hosted images.
// The frame shares our origin only so that this page can fill and measure it:
// never add allow-scripts.

import { h, patch } from "./dom.js";
import { t } from "./i18n.js";

// embedImages puts the attached images in place of their cid: URLs, and returns the cids that have none.
function embedImages(page, images) {
  const missing = new Set();
  const resolve = (text) => text.replace(/\bcid:([^\s"')]+)/gi, (_, written) => {
    const cid = Object.keys(images).find((one) => one === written || encodeURIComponent(one) === written);
    if (!cid) missing.add(written);
    return cid ? images[cid] : "data:,";
  });
  for (const sheet of page.querySelectorAll("style")) sheet.textContent = resolve(sheet.textContent);
  for (const name of ["src", "background", "style"]) {
    for (const element of page.querySelectorAll(`[${name}*="cid:" i]`)) {
      element.setAttribute(name, resolve(element.getAttribute(name)));
    }
  }
  return [...missing];
}

// removeBlockedContent takes out what the frame would refuse anyway, so that the console shows no errors.
// It returns how many pictures it removed.
function removeBlockedContent(page, loadsHosted) {
  const blocked = page.querySelectorAll("script, link, meta, base, iframe, frame, object, embed");
  blocked.forEach((element) => element.remove());
  let withheld = 0;
  for (const element of page.querySelectorAll("*")) {
    for (const name of element.getAttributeNames()) {
      if (/^(on.*|srcset|ping|autofocus)$/.test(name)) element.removeAttribute(name);
    }
    for (const name of ["src", "background"]) {
      const source = element.getAttribute(name);
      if (!source || source.startsWith("data:") || (loadsHosted && /^https?:\/\//i.test(source))) continue;
      element.removeAttribute(name);
      withheld++;
    }
  }
  for (const link of page.querySelectorAll("a, area")) {
    if (!/^(https?|mailto):/i.test(link.getAttribute("href"))) link.removeAttribute("href");
    link.setAttribute("target", "_blank");
    link.setAttribute("rel", "noopener noreferrer");
  }
  return withheld;
}

// setScheme rewrites the mail's media queries for the chosen colour scheme, and returns whether it has any.
function setScheme(page, dark) {
  const query = /\(\s*prefers-color-scheme\s*:\s*(dark|light)\s*\)/gi;
  const sheets = [...page.querySelectorAll("style")].filter((sheet) => sheet.textContent.match(query));
  const alwaysOrNever = (_, scheme) => (/dark/i.test(scheme) === dark ? "(min-width: 0)" : "(max-width: 0)");
  for (const sheet of sheets) {
    sheet.textContent = sheet.textContent.replace(query, alwaysOrNever);
  }
  return sheets.length > 0;
}

// mailViewer returns the viewer's element, and show(mail). With simulates, it offers a phone's width and dark mode.
export function mailViewer({ simulates = false } = {}) {
  const frame = h("iframe", {
    src: "assets/frame.html",
    title: t.htmlPart,
    sandbox: "allow-same-origin allow-popups allow-popups-to-escape-sandbox",
  });
  const plain = h("pre", { class: "plain" });
  const note = h("span", { class: "muted" });
  const loadImages = h("button", { class: "load-images", hidden: true }, t.loadImages);
  const buttons = { html: h("button", { value: "html" }, "HTML"), text: h("button", { value: "text" }, t.textPart) };
  const toggles = ["phone", "dark"].map((name) => h("button", { value: name, "aria-pressed": "false" }, t.looks[name]));
  const element = h("div", { class: "letter" },
    h("div", { class: "toolbar" },
      h("div", { class: "switch", role: "group", "aria-label": t.part }, Object.values(buttons)),
      simulates && h("div", { class: "switch" }, toggles), note, loadImages),
    frame,
    plain);
  /** @type {{html?: string, text?: string, seq?: number, images?: Record<string, string>}} */
  let mail = { html: "", text: "" };
  let preferred = "html";
  let loaded = false;
  let loadsHosted = false;
  let withheld = 0;

  function fit() {
    const page = frame.contentDocument?.documentElement;
    if (!loaded || !page || !frame.clientWidth) return;
    // A mail that is too wide is shrunk, as a phone's mail client would.
    Object.assign(page.style, { transform: "", transformOrigin: "0 0", overflowX: "hidden" });
    const scale = Math.min(1, frame.clientWidth / page.scrollWidth);
    page.style.transform = `scale(${scale})`;
    frame.style.height = `${Math.ceil(page.offsetHeight * scale)}px`;
  }

  function choose() {
    const part = mail[preferred] ? preferred : mail.html ? "html" : "text";
    for (const [name, button] of Object.entries(buttons)) {
      button.disabled = !mail[name];
      button.ariaPressed = String(name === part);
    }
    frame.hidden = note.hidden = part !== "html";
    loadImages.hidden = frame.hidden || loadsHosted || !withheld;
    plain.hidden = part !== "text";
    fit();
  }

  function draw() {
    patch(plain, mail.text);
    if (loaded) {
      const inert = frame.contentDocument.implementation.createHTMLDocument();
      inert.documentElement.innerHTML = mail.html;
      const unattached = embedImages(inert, mail.images ?? {});
      // A preview lacks the images that the program attaches, so it reports none as missing.
      const missing = mail.images && !simulates ? unattached : [];
      // Many mail apps invert a mail that has no dark colours of its own.
      const dark = element.classList.contains("dark");
      const inverted = element.classList.toggle("inverted", !setScheme(inert, dark) && dark);
      withheld = removeBlockedContent(inert, loadsHosted);
      patch(note, [
        missing.length && t.noSuchImage(missing.join(", ")), withheld && t.imagesWithheld, inverted && t.inverted,
      ].filter(Boolean).join(" · "));
      frame.contentDocument.documentElement.replaceWith(inert.documentElement);
      for (const image of frame.contentDocument.images) image.decode().then(fit, fit);
    }
    choose();
  }

  for (const [name, button] of Object.entries(buttons)) {
    button.addEventListener("click", () => {
      preferred = name;
      choose();
    });
  }
  for (const toggle of toggles) {
    toggle.addEventListener("click", () => {
      toggle.ariaPressed = String(element.classList.toggle(toggle.value));
      draw();
    });
  }
  // A page's policy cannot be changed, so the frame is loaded anew with another.
  function allowHosted(allowed) {
    loadsHosted = allowed;
    loaded = false;
    frame.contentWindow.location.replace(`${frame.src}${allowed ? "?hosted" : ""}`);
  }

  loadImages.addEventListener("click", () => allowHosted(true));
  frame.addEventListener("load", () => {
    loaded = true;
    draw();
  });
  new ResizeObserver(() => requestAnimationFrame(fit)).observe(note.parentElement);

  return {
    element,
    show(next) {
      if (next.html === mail.html && next.text === mail.text && next.seq === mail.seq) return;
      // A request for hosted images holds for one mail that has arrived, or for as long as a draft is being typed.
      if (loadsHosted && !simulates && frame.contentWindow) allowHosted(false);
      mail = next;
      draw();
    },
  };
}

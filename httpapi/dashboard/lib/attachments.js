// The files of a mail, in the inbox or kept, as buttons that download them.

import { save } from "./actions.js";
import { icon } from "./dom.js";
import { number, t } from "./i18n.js";
import { button, onButton } from "./widgets.js";

/** @import { ShownFile, ShownMail } from "./types.js" */

/**
 * @typedef {object} Downloads where the files of the mail on screen are
 * @property {ShownMail} mail
 * @property {string} path An attachment is at this path, followed by its index.
 * @property {string} emlPath
 * @property {string} emlName
 */

/** @type {(file: ShownFile, index: number) => HTMLElement} */
function fileButton({ filename, cid, size }, index) {
  const words = [filename, cid && `cid:${cid}`, `${number(Math.ceil(size / 1000))} kB`].filter(Boolean);
  return button("file", index, [icon("clip"), words.join(" · ")], "chip");
}

/** @type {(mail: ShownMail) => HTMLElement[]} one for each attachment, and one for the whole mail */
export const fileButtons = (mail) => [...mail.attachments.map(fileButton), button("eml", "", t.wholeMail, "chip")];

// onFileButton makes the file buttons inside parent work. It calls current at each click, since the mail may change.
/** @type {(parent: Element, current: () => Downloads) => void} */
export function onFileButton(parent, current) {
  onButton(parent, {
    file(index) {
      const { mail, path } = current();
      const { filename, cid } = mail.attachments[Number(index)];
      return save(`${path}/${index}`, filename || cid);
    },
    eml() {
      const { emlPath, emlName } = current();
      return save(emlPath, emlName);
    },
  });
}

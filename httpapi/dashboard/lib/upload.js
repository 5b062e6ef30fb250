// Takes a picture from someone's device.

import { perform, post } from "./actions.js";
import { h } from "./dom.js";
import { t } from "./i18n.js";

/** @type {() => Promise<File | undefined>} */
function chooseFile() {
  document.querySelector("#upload")?.remove(); // not every browser reports a cancelled choice
  const input = h("input", { id: "upload", type: "file", accept: "image/png,image/jpeg,image/gif", hidden: true });
  document.body.append(input);
  input.click();
  return new Promise((resolve) =>
    input.addEventListener("change", () => {
      input.remove();
      resolve(input.files[0]);
    }),
  );
}

/** @type {(file: File) => Promise<string>} */
const asDataURL = (file) =>
  new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.addEventListener("load", () => resolve(String(reader.result)));
    reader.addEventListener("error", () => reject(reader.error));
    reader.readAsDataURL(file);
  });

// chooseImage resolves to the item that the service makes of a file.
// If that is refused, it says why and resolves to nothing.
/** @type {(maxBytes: number) => Promise<{name: string, text: string} | undefined>} */
export async function chooseImage(maxBytes) {
  const file = await chooseFile();
  if (!file) return undefined;
  let upload;
  await perform(async () => {
    if (file.size > maxBytes) throw new Error(`${t.faults.large_image(file.name)} ${t.imageRule(maxBytes / 1000)}`);
    upload = await post("dashboard/upload", { name: file.name, text: await asDataURL(file) });
  }, "upload");
  return upload;
}

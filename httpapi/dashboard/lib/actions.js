// Actions that go on across pages, and tell how they went in one line.

import { api, request } from "./api.js";
import { h, icon, patch } from "./dom.js";
import { dateTime, number, t } from "./i18n.js";
import { ask, facts } from "./widgets.js";

export const progress = h("div", { class: "progress", role: "status" });

let running; // the AbortController of the action under way

function tell(tone, text) {
  progress.className = `progress ${tone}`;
  patch(progress, h("span", {}, text), running ? h("button", {}, t.stop) : h("button", { class: "quiet", "aria-label": t.close }, icon("close")));
}

progress.addEventListener("click", (event) => {
  if (!event.target.closest("button")) return;
  if (running) running.abort();
  else patch(progress);
});

// perform runs one action at a time. That returns what to tell, or nothing.
export async function perform(action) {
  if (running) return;
  running = new AbortController();
  tell("busy", t.working);
  const [tone, text] = await action(running.signal).then((said) => ["good", said], (error) => ["bad", error.message]);
  running = null;
  if (text) tell(tone, text);
  else patch(progress);
}

export const post = (path, body) => api(path, { method: "POST", body: body && JSON.stringify(body), timeout: 60_000 });

// A pause must not wait for a bulk action to end.
async function order(path, done) {
  const [tone, text] = await post(path).then(() => ["good", done], (error) => ["bad", error.message]);
  tell(tone, text);
}

export const pause = (model) => order(`v1/models/${encodeURIComponent(model)}/pause`, t.didPause(model));
export const resume = (model) => order(`v1/models/${encodeURIComponent(model)}/resume`, t.didResume(model));
export const wake = (server) => order(`v1/servers/${encodeURIComponent(server)}/wake`, t.didWake(server));

// bulk counts, asks, and then repeats the call until nothing remains of what it counted.
const bulk = (verb, words, { model, state, tag, since, until }) => perform(async (stopped) => {
  const { service } = await api("dashboard/session"); // its clock, which the browser's need not match
  const filter = { model, state, tag, since, until: Date.parse(until) < Date.parse(service.now) ? until : service.now };
  const { count } = await post(`v1/messages/${verb}`, { ...filter, dry_run: true });
  if (!count) return words.none;
  const scope = facts([
    [t.model, model ?? t.allModels], [t.state, state ? t.states[state] : words.states], [t.tag, tag],
    [t.since, since && dateTime(since)], [t.until, dateTime(filter.until)],
  ]);
  const effect = [words.effect, state === "unknown" && t.retryUnknown];
  if (!(await ask(words.question(count), scope, effect, words.action, verb === "cancel" ? "danger" : "primary"))) return;
  let done = 0;
  let last = { count: 1, remaining: count };
  while (last.remaining && !stopped.aborted) {
    tell("busy", (last.count ? t.bulkProgress : t.bulkWaiting)(number(done), number(last.remaining)));
    last = await post(`v1/messages/${verb}`, filter);
    done += last.count;
    if (last.remaining) await new Promise((resolve) => setTimeout(resolve, 1000));
  }
  return [words.done(done), last.remaining && t.bulkLeft(number(last.remaining)), last.skipped && t.bulkSkipped(number(last.skipped))].filter(Boolean).join(" ");
});

export const retryAll = (filter) => bulk("retry", t.retryAll, filter);
export const cancelAll = (filter) => bulk("cancel", t.cancelAll, filter);

export const erase = (address) => perform(async () => {
  const { count } = await post("v1/erase", { address, dry_run: true });
  if (!(await ask(t.eraseQuestion(count), facts([[t.to, address]]), [t.eraseEffect], t.erase, "danger"))) return;
  return t.didErase((await post("v1/erase", { address })).count);
});

// save fetches a file itself, since a plain link would carry no token.
export const save = (path, name, query) => perform(async (stopped) => {
  const file = await (await request(path, { query, abort: stopped })).blob();
  const link = h("a", { href: URL.createObjectURL(file), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
});

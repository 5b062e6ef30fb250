// Actions that go on while the user moves between pages. One line on screen shows their progress and results.

import { api, request } from "./api.js";
import { h, icon, patch } from "./dom.js";
import { dateTime, number, t } from "./i18n.js";
import { ask, facts } from "./widgets.js";

/** @import { BulkResult, Query } from "./types.js" */
/** @typedef {{text: string, stop?: AbortController}} Task */

export const progress = h("div", { class: "progress", role: "status" });

// How long a result stays on screen, in milliseconds: a base, and time to read each character.
const shortestStay = 5000;
const stayPerCharacter = 60;

/** @type {Map<string, Task>} the actions under way, by kind */
const running = new Map();
/** @type {number} the timer of the result on screen, or 0 */
let resultTimer = 0;

function draw(tone, text, control) {
  progress.className = `progress ${tone}`;
  patch(progress, text && h("span", {}, text), control);
}

const latestTask = () => [...running.values()].at(-1);

// showRunning takes any result off the screen, and shows what is still under way.
function showRunning() {
  clearTimeout(resultTimer);
  resultTimer = 0;
  const task = latestTask();
  draw("busy", task?.text, task?.stop && h("button", {}, t.stop));
}

function showResult(tone, text) {
  clearTimeout(resultTimer);
  resultTimer = setTimeout(showRunning, shortestStay + stayPerCharacter * text.length);
  draw(tone, text, h("button", { class: "quiet", "aria-label": t.close }, icon("close")));
}

progress.addEventListener("click", ({ target }) => {
  if (!(target instanceof Element && target.closest("button"))) return;
  if (resultTimer) showRunning();
  else latestTask()?.stop?.abort();
});

/**
 * perform runs an action, which returns the text to show when it is done, or nothing. Of each kind, one runs at a time.
 * An action that can be stopped gives its task a controller. An "acted" event follows.
 * @param {(task: Task) => Promise<string | void>} action
 */
export async function perform(action, kind = "edit") {
  if (running.has(kind)) return showResult("warn", t.stillWorking);
  const task = { text: t.working };
  running.set(kind, task);
  showRunning();
  const [tone, text] = await action(task).then((said) => ["good", said], (error) => ["bad", error.message]);
  running.delete(kind);
  if (text) showResult(tone, text);
  else showRunning();
  dispatchEvent(new Event("acted"));
}

/** @type {(path: string, body?: object) => Promise<any>} */
export const post = (path, body) => api(path, { method: "POST", body: body && JSON.stringify(body), timeout: 60_000 });

// sendCommand does not go through perform, since a pause must not wait for any other action to end.
const sendCommand = (path, done) =>
  post(path).then(() => showResult("good", done), (error) => showResult("bad", error.message));

export const pause = (model) => sendCommand(`v1/models/${encodeURIComponent(model)}/pause`, t.didPause(model));
export const resume = (model) => sendCommand(`v1/models/${encodeURIComponent(model)}/resume`, t.didResume(model));

/** @type {(server: string, needsMail: boolean) => Promise<void>} Some refusals can be tested only by a mail. */
export const wake = (server, needsMail) => {
  const done = needsMail ? t.didWakeAccount(server) : t.didWake(server);
  return sendCommand(`v1/servers/${encodeURIComponent(server)}/wake`, done);
};

/** @type {(answer: BulkResult) => string[]} what a bulk action has left undone, and why */
const leftOver = ({ remaining, skipped, in_doubt: inDoubt, sending }) => [
  remaining && t.bulkLeft(number(remaining)),
  skipped && t.bulkSkipped(number(skipped)),
  inDoubt && t.bulkInDoubt(inDoubt),
  sending && t.bulkSending(sending),
].filter(Boolean);

/**
 * bulk counts the matching mail, asks the user, and then repeats the request until none of that mail remains.
 * @type {(verb: "retry" | "cancel", words: typeof t.retryAll, query: Query) => Promise<void>}
 */
const bulk = (verb, words, { model, state, tag, key, since, until }) => perform(async (task) => {
  const { service } = await api("dashboard/session"); // for the service's clock, since the browser's may differ
  const end = Date.parse(until) < Date.parse(service.now) ? until : service.now;
  const filter = { model, state, tag, key, since, until: end };
  /** @type {BulkResult} */
  let last = await post(`v1/messages/${verb}`, { ...filter, dry_run: true });
  const { count, in_doubt: inDoubt } = last;
  if (!count && !inDoubt) return [words.none, ...leftOver(last)].join(" ");

  const include = h("input", { id: "include-in-doubt", type: "checkbox", required: !count });
  const about = [
    facts([
      [t.model, model ?? t.allModels], [t.state, state ? t.states[state] : words.states], [t.tag, tag],
      [t.key, key],
      [t.since, since && dateTime(since)], [t.until, dateTime(filter.until)],
    ]),
    inDoubt > 0 && h("label", { class: "choice" }, include, t.includeInDoubt(inDoubt)),
  ];
  const effects = [words.effect, state === "unknown" && t.retryUnknown];
  const tone = verb === "cancel" ? "danger" : "primary";
  const agreed = await ask(words.question(count || inDoubt), about, effects, words.action, tone);
  if (!agreed) return;

  const body = include.checked ? { ...filter, include_in_doubt: true } : filter;
  let done = 0;
  last = { count: 1, remaining: include.checked ? count + inDoubt : count };
  task.stop = new AbortController();
  while (last.remaining && !task.stop.signal.aborted) {
    task.text = (last.count ? t.bulkProgress : t.bulkWaiting)(number(done), number(last.remaining));
    if (!resultTimer) showRunning();
    last = await post(`v1/messages/${verb}`, body);
    done += last.count;
    if (last.remaining) await new Promise((resolve) => setTimeout(resolve, 1000));
  }
  return [words.done(done), ...leftOver(last)].join(" ");
}, "bulk");

export const retryAll = (filter) => bulk("retry", t.retryAll, filter);
export const cancelAll = (filter) => bulk("cancel", t.cancelAll, filter);

// An erasure is one request that cannot be taken back, so it offers no Stop.
export const erase = (address) => perform(async () => {
  const { count } = await post("v1/erase", { address, dry_run: true });
  if (!(await ask(t.eraseQuestion(count), facts([[t.to, address]]), [t.eraseEffect], t.erase, "danger"))) return;
  return t.didErase((await post("v1/erase", { address })).count);
}, "erase");

// save downloads a file. It fetches the file itself, since a plain link would carry no token.
/** @type {(path: string, name: string, query?: Query) => Promise<void>} */
export const save = (path, name, query) => perform(async (task) => {
  task.stop = new AbortController();
  showRunning();
  try {
    const file = await (await request(path, { query, abort: task.stop.signal })).blob();
    const link = h("a", { href: URL.createObjectURL(file), download: name });
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  } catch (error) {
    if (!task.stop.signal.aborted) throw error;
  }
}, `save ${path}`);

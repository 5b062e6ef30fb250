// The overview's part on what comes back: each model's rates, and the webhooks and mailboxes.

import { h } from "../lib/dom.js";
import { duration, language, moment, number, t } from "../lib/i18n.js";
import { diagnosis } from "../lib/mail.js";
import { badge } from "../lib/widgets.js";

/** @import { Connection, Model, Overview } from "../lib/types.js" */

const percent = new Intl.NumberFormat(language, { style: "percent", maximumFractionDigits: 2 }).format;

// Amazon reviews an account at these rates, and Gmail asks for fewer complaints than this too.
const tooMany = { bounced: 0.05, complained: 0.001 };

/** @type {(count: number, offered: number, limit: number) => HTMLElement} */
function rateCell(count, offered, limit) {
  if (!count) return h("td", { class: "muted" }, offered ? percent(0) : "–");
  const rate = count / offered;
  const inNumbers = h("span", { class: "muted" }, ` (${number(count)})`);
  return h("td", { class: rate >= limit && "alarming" }, percent(rate), inNumbers);
}

/** @type {(models: Model[]) => HTMLElement[]} */
export const rateRows = (models) => models.map((model) => h("tr", { "data-key": model.name },
  h("th", { scope: "row" }, model.name),
  Object.entries(tooMany).map(([what, limit]) => rateCell(model[what], model.offered, limit))));

/** @type {(overview: Overview, now: number) => HTMLElement | HTMLElement[]} */
export function connectionRows({ webhooks = [], mailboxes = [] }, now) {
  /** @type {(kind: string, connection: Connection, state: string) => HTMLElement} */
  const row = (kind, { name, healthy, problem, retry_at: retryAt }, state) => {
    const tone = healthy ? "good" : "bad";
    const wait = Date.parse(retryAt) - now;
    const nextTry = wait > 0 && h("span", {}, t.nextTry(duration(wait + 999)));
    return h("li", { "data-key": `${kind} ${name}`, class: tone },
      h("div", { class: "spread" }, h("strong", {}, name), badge(tone, healthy ? t.health.ok : t.failing)),
      h("div", { class: "spread muted" }, h("span", {}, `${kind} · ${state}`), nextTry),
      problem && h("div", { class: "notice" }, diagnosis(problem)));
  };
  const backlog = (hook) => (hook.backlog ? t.eventsWaiting(number(hook.backlog)) : t.upToDate);
  const lastRead = (box) => (box.last_read ? t.lastRead(moment(box.last_read)) : t.health.untried);
  const rows = [
    ...webhooks.map((hook) => row(t.webhook, hook, backlog(hook))),
    ...mailboxes.map((box) => row(t.mailbox, box, lastRead(box))),
  ];
  return rows.length ? rows : h("li", { class: "muted" }, t.noConnections);
}

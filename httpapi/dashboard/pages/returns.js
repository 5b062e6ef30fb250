// The overview's part on what comes back: each model's rates, and the webhooks and mailboxes.

import { h } from "../lib/dom.js";
import { duration, language, moment, number, t } from "../lib/i18n.js";
import { diagnosis } from "../lib/mail.js";
import { badge } from "../lib/widgets.js";

/** @import { Connection, Model, Overview } from "../lib/types.js" */

const percent = new Intl.NumberFormat(language, { style: "percent", maximumFractionDigits: 2 }).format;

// Amazon reviews an account at these rates, and Gmail asks for fewer complaints than this too.
const tooMany = { bounced: 0.05, complained: 0.001 };

/** @type {(models: Model[]) => HTMLElement[]} */
export const rateRows = (models) => models.map((model) => h("tr", { "data-key": model.name },
  h("th", { scope: "row" }, model.name),
  Object.entries(tooMany).map(([what, limit]) => (model[what]
    ? h("td", { class: model[what] / model.offered >= limit && "alarming" }, percent(model[what] / model.offered), h("span", { class: "muted" }, ` (${number(model[what])})`))
    : h("td", { class: "muted" }, model.offered ? percent(0) : "–")))));

/** @type {(overview: Overview, now: number) => HTMLElement | HTMLElement[]} */
export function connectionRows({ webhooks = [], mailboxes = [] }, now) {
  /** @type {(kind: string, connection: Connection, state: string) => HTMLElement} */
  const row = (kind, { name, healthy, problem, retry_at: retryAt }, state) => h("li", { "data-key": `${kind} ${name}`, class: healthy ? "good" : "bad" },
    h("div", { class: "spread" }, h("strong", {}, name), badge(healthy ? "good" : "bad", healthy ? t.health.ok : t.failing)),
    h("div", { class: "spread muted" }, h("span", {}, `${kind} · ${state}`), Date.parse(retryAt) > now && h("span", {}, t.nextTry(duration(Date.parse(retryAt) - now + 999)))),
    problem && h("div", { class: "notice" }, diagnosis(problem)));
  const rows = [
    ...webhooks.map((hook) => row(t.webhook, hook, hook.backlog ? t.eventsWaiting(number(hook.backlog)) : t.upToDate)),
    ...mailboxes.map((box) => row(t.mailbox, box, box.last_read ? t.lastRead(moment(box.last_read)) : t.health.untried)),
  ];
  return rows.length ? rows : h("li", { class: "muted" }, t.noConnections);
}

// Requests to the service. Every URL is relative, so that any prefix works.

import { queryString } from "./dom.js";
import { t } from "./i18n.js";

// The token lives as long as the tab. It is no cookie, so the browser never
// attaches it to a request that another site makes.
const tokenKey = `mailpool token ${location.pathname}`;

export const hasToken = () => sessionStorage.getItem(tokenKey) !== null;
export const keepToken = (token) => sessionStorage.setItem(tokenKey, token);
export const forgetToken = () => sessionStorage.removeItem(tokenKey);

/** @type {(id: string) => string} a message in the public API */
export const messagePath = (id) => `v1/messages/${encodeURIComponent(id)}`;
/** @type {(id: string) => string} a message among the dashboard's own routes */
export const dashboardPath = (id) => `dashboard/messages/${encodeURIComponent(id)}`;

/** @type {(fault: import("./types.js").Fault) => string} */
const refusedEdit = ({ model, locale, file, line, kind, about, message }) => [
  model && t.refusedEdit(model, locale),
  file && `${t.faultAt(file, line)}:`,
  (t.faults[kind] ?? t.faults.other)(about),
  !t.faults[kind] && message,
].filter(Boolean).join(" ");

/**
 * @typedef {object} RequestOptions
 * @property {"GET" | "POST" | "DELETE"} [method]
 * @property {Record<string, string | number>} [query] A value that is empty is left out.
 * @property {string} [body]
 * @property {string} [token]
 * @property {string} [key] an idempotency key
 */

// request returns a response that succeeded, or throws an Error with the HTTP status and the problem's code.
// A body is JSON text, since JavaScript's numbers would lose digits.
/** @type {(path: string, options: RequestOptions & {abort: AbortSignal}) => Promise<Response>} */
export async function request(path, options) {
  const { method = "GET", query = {}, body, key, abort, token = sessionStorage.getItem(tokenKey) } = options;
  const headers = { "Content-Type": "application/json" };
  if (token) headers.Authorization = `Bearer ${token}`;
  if (key) headers["Idempotency-Key"] = key;
  const response = await fetch(path + queryString(query), { method, headers, body, signal: abort }).catch(() => {
    throw new Error(method === "GET" ? t.unreachable : t.unanswered);
  });
  if (response.ok) return response;
  const problem = await response.json().catch(() => null);
  let message = `${t.unreachable} (HTTP ${response.status})`;
  if (problem?.fault) message = refusedEdit(problem.fault);
  else if (problem?.code) message = t.problem(problem);
  throw Object.assign(new Error(message), { status: response.status, code: problem?.code });
}

// api returns the decoded answer, unless the signal has been aborted meanwhile.
/** @type {(path: string, options?: RequestOptions & {signal?: AbortSignal, timeout?: number}) => Promise<any>} */
export async function api(path, { signal, timeout = 15_000, ...options } = {}) {
  const response = await request(path, { ...options, abort: AbortSignal.timeout(timeout) });
  const answer = await response.json().catch(() => null);
  signal?.throwIfAborted();
  if (!answer) throw new Error(t.unreachable);
  return answer;
}

// failures holds the error of each poll whose last run failed. A "polled" event follows each run.
/** @type {Map<symbol, Error>} */
export const failures = new Map();

// poll runs work now, and again after each pause while the tab is in view, until the signal is aborted.
/** @type {(signal: AbortSignal, pause: number, work: () => Promise<unknown>) => Promise<void>} */
export async function poll(signal, pause, work) {
  const self = Symbol("poll");
  signal.addEventListener("abort", () => failures.delete(self));
  while (!signal.aborted) {
    await work().then(() => failures.delete(self), (error) => signal.aborted || failures.set(self, error));
    dispatchEvent(new Event("polled"));
    await new Promise((resolve) => setTimeout(resolve, pause));
    if (document.hidden) {
      await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
    }
  }
}

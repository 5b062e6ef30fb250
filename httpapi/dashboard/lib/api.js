// Requests to the service. Every URL is relative, so that any prefix works.

import { queryString } from "./dom.js";
import { t } from "./i18n.js";

// The token lives as long as the tab. It is no cookie, so the browser never
// attaches it to a request that another site makes.
const tokenKey = `mailpool token ${location.pathname}`;

export const hasToken = () => sessionStorage.getItem(tokenKey) !== null;
export const keepToken = (token) => sessionStorage.setItem(tokenKey, token);
export const forgetToken = () => sessionStorage.removeItem(tokenKey);

// api returns the decoded answer, or throws an Error with the HTTP status.
// A body is JSON text, since JavaScript's numbers would lose digits.
export async function api(path, { method = "GET", query = {}, body, signal, token = sessionStorage.getItem(tokenKey) } = {}) {
  const headers = { "Content-Type": "application/json" };
  if (token) headers.Authorization = `Bearer ${token}`;
  const timeout = AbortSignal.timeout(15_000);
  const response = await fetch(path + queryString(query), { method, headers, body, signal: timeout }).catch(() => {
    throw new Error(t.unreachable);
  });
  const answer = await response.json().catch(() => null);
  signal?.throwIfAborted();
  if (response.ok && answer) return answer;
  throw Object.assign(new Error(answer?.detail ?? `HTTP ${response.status}`), { status: response.status });
}

// poll runs work now, and again after each pause while the tab is in view,
// until the signal is aborted. A "polled" event tells how each run went.
export async function poll(signal, pause, work) {
  while (!signal.aborted) {
    const error = await work().then(() => null, (reason) => reason);
    if (signal.aborted) return;
    dispatchEvent(new CustomEvent("polled", { detail: error }));
    await new Promise((resolve) => setTimeout(resolve, pause));
    if (document.hidden) {
      await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
    }
  }
}

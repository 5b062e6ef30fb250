// Words, numbers and times in the browser's language.

import en from "../locales/en.js";
import zh from "../locales/zh.js";

const preferred = navigator.languages.find((tag) => /^(en|zh)\b/i.test(tag)) ?? "en";

export const language = /^zh/i.test(preferred) ? "zh-CN" : "en";
export const t = language === "en" ? en : zh;

export const number = new Intl.NumberFormat(language, { maximumFractionDigits: 1 }).format;
export const compact = new Intl.NumberFormat(language, { notation: "compact" }).format;

/** @type {Intl.DateTimeFormatOptions} */
const timeOfDay = { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" };
const clockFormat = new Intl.DateTimeFormat(language, timeOfDay);
/** @type {Intl.DateTimeFormatOptions} */
const dayOfYear = { month: "short", day: "numeric", ...timeOfDay };
const dateFormat = new Intl.DateTimeFormat(language, dayOfYear);
const yearFormat = new Intl.DateTimeFormat(language, { year: "numeric", ...dayOfYear });

/** @type {(time: string | number) => string} */
export const clock = (time) => clockFormat.format(new Date(time));
/** @type {(time: string | number) => string} */
export function dateTime(time) {
  const date = new Date(time);
  const isThisYear = date.getFullYear() === new Date().getFullYear();
  return (isThisYear ? dateFormat : yearFormat).format(date);
}

// moment leaves out the date if it is today's.
/** @type {(time: string | number) => string} */
export function moment(time) {
  const isToday = new Date(time).toDateString() === new Date().toDateString();
  return isToday ? clock(time) : dateTime(time);
}

// duration gives milliseconds in the largest unit that counts at least two.
/** @type {(ms: number) => string} */
export function duration(ms) {
  /** @type {[keyof typeof t.units, number][]} */
  const units = [["day", 86_400_000], ["hour", 3_600_000], ["minute", 60_000]];
  const [unit, size] = units.find(([, length]) => ms >= 2 * length) ?? ["second", 1000];
  return t.units[unit](ms < size ? "<1" : number(Math.floor(ms / size)));
}

// Shows how two texts differ, line by line.

import { h } from "./dom.js";

const context = 2;
const maxCells = 4_000_000; // past that, all that lies between the first and last difference counts as changed

// compare returns [sign, line] pairs, from the longest common subsequence of the two texts' lines.
function compare(a, b) {
  let head = 0;
  let tail = 0;
  while (head < Math.min(a.length, b.length) && a[head] === b[head]) head++;
  while (head + tail < Math.min(a.length, b.length) && a.at(-1 - tail) === b.at(-1 - tail)) tail++;
  const old = a.slice(head, a.length - tail);
  const fresh = b.slice(head, b.length - tail);
  const height = old.length * fresh.length < maxCells ? old.length : 0;
  const shared = Array.from({ length: height }, () => new Uint16Array(fresh.length));
  const from = (i, j) => shared[i]?.[j] ?? 0;
  for (let i = shared.length - 1; i >= 0; i--) {
    for (let j = fresh.length - 1; j >= 0; j--) {
      shared[i][j] = old[i] === fresh[j] ? from(i + 1, j + 1) + 1 : Math.max(from(i + 1, j), from(i, j + 1));
    }
  }
  const rows = [];
  for (let i = 0, j = 0; i < old.length || j < fresh.length; ) {
    if (old[i] === fresh[j]) rows.push([" ", old[i++], j++]);
    else if (j === fresh.length || (i < old.length && from(i + 1, j) >= from(i, j + 1))) rows.push(["-", old[i++]]);
    else rows.push(["+", fresh[j++]]);
  }
  const same = (line) => [" ", line];
  return [...a.slice(0, head).map(same), ...rows, ...a.slice(a.length - tail).map(same)];
}

// markDifference highlights the part of a line that its counterpart lacks, since lines of HTML are long.
function markDifference(line, counterpart) {
  if (counterpart === undefined) return line;
  const [ours, theirs] = [[...line], [...counterpart]];
  let head = 0;
  let tail = 0;
  while (head < ours.length && ours[head] === theirs[head]) head++;
  while (head + tail < Math.min(ours.length, theirs.length) && ours.at(-1 - tail) === theirs.at(-1 - tail)) tail++;
  const part = (from, to) => ours.slice(from, to).join("");
  return [part(0, head), h("mark", {}, part(head, ours.length - tail)), part(ours.length - tail)];
}

/** @type {(name: string, before: ?string, after: ?string) => HTMLElement} */
export function diff(name, before, after) {
  if ([before, after].some((text) => text?.startsWith("data:image/"))) {
    const picture = (tag, tone, src) => src && h(tag, { class: tone }, h("img", { src, alt: name }));
    const pictures = h("pre", {}, picture("del", "bad", before), picture("ins", "good", after));
    return h("div", { class: "diff" }, h("code", {}, name), pictures);
  }
  const linesOf = (text) => (text ? text.split("\n") : []);
  const rows = compare(linesOf(before), linesOf(after));
  const near = (i) => rows.slice(Math.max(0, i - context), i + context + 1).some(([sign]) => sign !== " ");
  const beside = (i, sign) => (rows[i]?.[0] === sign ? rows[i][1] : undefined);
  return h("div", { class: "diff" }, h("code", {}, name), h("pre", {}, rows.map(([sign, line], i) => {
    if (sign === "-") return h("del", { class: "bad" }, markDifference(line, beside(i + 1, "+")));
    if (sign === "+") return h("ins", { class: "good" }, markDifference(line, beside(i - 1, "-")));
    return near(i) ? h("span", {}, line) : near(i - 1) && h("span", { class: "muted" }, "⋯");
  })));
}

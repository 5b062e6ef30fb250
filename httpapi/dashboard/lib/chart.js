// A live chart of stacked areas, which the pointer or the arrow keys can read.

import { h, patch, svg } from "./dom.js";
import { clock, compact, number } from "./i18n.js";

const height = 190;
const margin = { top: 10, right: 4, bottom: 24, left: 40 };
const gridLines = 4;

// roundUp returns the first of 1, 2, 5, 10, 20… that is at least n.
function roundUp(n) {
  const power = 10 ** Math.floor(Math.log10(Math.max(n, 1)));
  return [1, 2, 5, 10].map((m) => m * power).find((step) => step >= n);
}

// stack gives each series the floor and ceiling of its band.
function stack(series, length) {
  let floor = Array(length).fill(0);
  return series.filter(({ values }) => values.some(Boolean)).map((one) => {
    const band = { ...one, floor, ceiling: floor.map((below, i) => below + one.values[i]) };
    floor = band.ceiling;
    return band;
  });
}

function timeTicks(start, end, most) {
  const step = 1000 * ([15, 30, 60, 120, 300].find((seconds) => (end - start) / (seconds * 1000) <= most) ?? 600);
  const ticks = [];
  for (let time = Math.ceil(start / step) * step; time <= end; time += step) ticks.push(time);
  return ticks.map((time) => ({ time, label: step < 60_000 ? clock(time) : clock(time).slice(0, 5) }));
}

// chart returns an element, and draw(times, series), where each series is
// {name, colour, values} with a value for every time.
export function chart(label) {
  const element = h("div", { class: "chart", tabindex: 0, role: "group", "aria-label": label });
  /** @type {number[]} */
  let times = [];
  /** @type {{name: string, colour: string, values: number[]}[]} */
  let series = [];
  let cursor = null; // the index being read

  // The axis starts a minute wide, and grows with the history.
  const start = () => Math.min(times[0], times.at(-1) - 60_000);
  const plotWidth = () => element.clientWidth - margin.left - margin.right;
  const x = (time) => margin.left + plotWidth() * (time - start()) / (times.at(-1) - start());

  function render() {
    const width = element.clientWidth;
    if (!times.length || !width) return;
    const bands = stack(series, times.length);
    const step = roundUp(Math.max(0, ...(bands.at(-1)?.ceiling ?? [])) / gridLines);
    const y = (value) => height - margin.bottom - (height - margin.top - margin.bottom) * value / (step * gridLines);
    const points = (values) => values.map((value, i) => `${x(times[i]).toFixed(1)},${y(value).toFixed(1)}`);
    const at = cursor === null ? null : x(times[cursor]);
    const ticks = timeTicks(start(), times.at(-1), width / 100).filter(({ time }) => x(time) < width - 28);
    const drawBand = ({ name, colour, floor, ceiling }) => svg("g", { class: `band ${colour}`, "data-key": name },
      svg("polygon", { points: [...points(ceiling), ...points(floor).reverse()].join(" ") }),
      svg("polyline", { points: points(ceiling).join(" ") }));

    patch(element,
      svg("svg", { width, height, "aria-hidden": "true" },
        Array.from({ length: gridLines + 1 }, (_, i) => svg("g", {},
          svg("line", { class: "grid", x1: margin.left, x2: width, y1: y(i * step), y2: y(i * step) }),
          svg("text", { x: margin.left - 8, y: y(i * step) + 4, "text-anchor": "end" }, compact(i * step)))),
        ticks.map(({ time, label: text }) => svg("text", { x: x(time), y: height - 4, "text-anchor": "middle" }, text)),
        bands.toReversed().map(drawBand),
        at !== null && svg("line", { class: "cursor", x1: at, x2: at, y1: margin.top, y2: y(0) })),
      at !== null && h("div", { class: `reading ${at > width / 2 ? "left" : "right"}`, role: "status" },
        h("time", {}, clock(times[cursor])),
        bands.toReversed().map(({ name, colour, values }) =>
          h("p", {}, h("i", { class: `swatch ${colour}` }), h("span", {}, name), h("b", {}, number(values[cursor]))))));
  }

  function read(index) {
    cursor = index === null || !times.length ? null : Math.max(0, Math.min(index, times.length - 1));
    render();
  }

  element.addEventListener("pointermove", (event) => {
    const left = event.clientX - element.getBoundingClientRect().left;
    read(times.findLastIndex((time) => x(time) <= left));
  });
  element.addEventListener("keydown", (event) => {
    const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (move) read((cursor ?? times.length) + move);
  });
  element.addEventListener("pointerleave", () => read(null));
  element.addEventListener("blur", () => read(null));
  new ResizeObserver(render).observe(element);

  return {
    element,
    draw(newTimes, newSeries) {
      times = newTimes;
      series = newSeries;
      read(cursor);
    },
  };
}

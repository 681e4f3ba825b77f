// A window's notes, holidays and reviewed edits: their marks on the chart, and what each did on each of its dates.

import { tint } from "report/charts.js";
import { h, usersText } from "report/dom.js";
import { count, signed } from "report/format.js";

const MOST_SHADED = 120;
const MOST_LINES = 6;
const MOST_IN_A_LINE = 6;
const NOTE = { name: "note", colour: "#d9a21b", tone: "warn" };
const CALENDAR = { name: "calendar", colour: "#1a9e77", tone: "good" };
const SOURCES = new Map([
  ["holiday", CALENDAR],
  ["calendar", CALENDAR],
  ["column", { ...NOTE, name: "column" }],
  ["rule", { name: "rule", colour: "#17a2c4", tone: "live" }],
  ["review", { name: "LLM edit", colour: "#b453d6", tone: "llm" }],
]);
const NO_CHANGE = { applied: "no change", read: "given to the method", unused: "this method uses no notes" };

const sourceOf = ({ source }) => (source ? (SOURCES.get(source) ?? NOTE) : { ...NOTE, name: "event" });
const sameText = (text) =>
  text
    .toLowerCase()
    .trim()
    .replace(/\s+/g, " ")
    .replace(/[.!]+$/, "");

/** Each stretch of rows that `method` changed or that an event takes up. Those in the forecast have a `number`. */
export function marksOf({ events, history }, method) {
  const past = history.length;
  const edits = Map.groupBy(method.edits, ({ text }) => sameText(text));
  const rest = events.flatMap((event) => {
    const applied = edits.get(sameText(event.text))?.some((one) => one.first <= event.last && one.last >= event.first);
    return [
      event.first < past && { ...event, last: Math.min(event.last, past - 1) },
      event.last >= past && !applied && { ...event, first: Math.max(event.first, past), change: 0 },
    ].filter(Boolean);
  });
  const numbers = new Map();
  return [...method.edits, ...rest]
    .sort((a, b) => a.first - b.first)
    .map((mark) => {
      const key = `${sourceOf(mark).name} ${sameText(mark.text)}`;
      if (mark.first >= past && !numbers.has(key)) numbers.set(key, numbers.size + 1);
      return { ...mark, ...sourceOf(mark), number: mark.first >= past ? numbers.get(key) : null };
    });
}

/** `at(tick)` is a place on the x axis, `half` is half a step in ticks, and a label is `near` rows wide. */
export function drawnMarks(marks, ticks, { at, half, near, ink }) {
  const middle = ({ first, last }) => Math.floor((first + last) / 2);
  // Numbers that lie close go one below another, or a 2 and a 4 would read as 24.
  const [labels, lastOnLine] = [new Map(), []];
  for (const mark of marks.filter(({ number }) => number).sort((a, b) => middle(a) - middle(b))) {
    const line = [...lastOnLine, -Infinity].findIndex((row) => middle(mark) - row > near);
    if (line >= MOST_LINES) continue;
    lastOnLine[line] = middle(mark);
    labels.set(mark, " <br>".repeat(line) + mark.number);
  }
  const traces = [...Map.groupBy(marks, ({ name }) => name)].map(([name, own]) => ({
    name,
    x: own.map((mark) => at(ticks[middle(mark)])),
    y: own.map(() => 0.985),
    yaxis: "y2",
    mode: "markers+text",
    marker: { symbol: "triangle-down", size: 8, color: own[0].colour },
    text: own.map((mark) => labels.get(mark) ?? ""),
    textposition: "bottom center",
    textfont: { size: 12, color: ink, weight: 600 },
    legendrank: 3000,
  }));
  const shade = { type: "rect", yref: "paper", y0: 0, y1: 1, layer: "below", line: { width: 0 } };
  const shapes = marks.slice(-MOST_SHADED).map(({ first, last, colour }) => ({
    ...shade,
    x0: at(ticks[first] - half),
    x1: at(ticks[last] + half),
    fillcolor: tint(colour, 0.16),
  }));
  return { traces, shapes };
}

export function editList(marks, { time }, method) {
  const changeText = (change) => (change ? signed(change) : NO_CHANGE[method.notes]);
  const dated = ({ first, last, change }) =>
    h("span", { class: "stretch" }, `${time(first)}${last > first ? ` to ${time(last)}` : ""}: ${changeText(change)}`);
  const kinds = Map.groupBy(
    marks.filter(({ number }) => number),
    ({ number }) => number,
  );
  const lines = [...kinds].map(([number, own]) => {
    const total = own.reduce((sum, { change }) => sum + change, 0);
    const inAll = `${count(own.length, "time")} from ${time(own[0].first)}: ${changeText(total)}${total ? " in all" : ""}`;
    return h(
      "li",
      { class: "spaced" },
      h("span", { class: `badge ${own[0].tone}` }, `${number} · ${own[0].name}`),
      h("b", {}, usersText(own[0].text)),
      own.length > MOST_IN_A_LINE
        ? h("details", {}, h("summary", {}, inAll), h("div", { class: "spaced" }, own.map(dated)))
        : own.map(dated),
    );
  });
  return lines.length > 0 && h("ul", { class: "note edits", "aria-label": "Changes to the total, by date" }, lines);
}

// A search for a better prompt: what it measured round by round, and what became of each lesson.

import { chart, colour } from "report/charts.js";
import { fill, h } from "report/dom.js";
import { count, figure, percent, whole } from "report/format.js";
import { LongList } from "report/long_list.js";
import { table } from "report/tables.js";

const changeOf = (measured) => (measured?.error_without ? measured.error / measured.error_without - 1 : null);

/**
 * `kept` is the list of lessons that the search ended with, or null if it has not ended. `round` counts from 1, and
 * `noun` is what its lessons are.
 */
export function learning({ rounds, tried = [], kept, stop }, { round, remember = () => {}, noun = "lesson" } = {}) {
  const isKept = (one) => JSON.stringify(one.lessons) === JSON.stringify(kept);
  const [reached, best] = [rounds.findIndex(isKept), rounds.findLastIndex(isKept)];
  const reading = "measured" in rounds[0] ? MEASURED : RECORDED;
  const [curve, change] = [h("div", {}), h("div", { class: "prompt-change" })];
  const list = new LongList({
    label: "Rounds",
    role: "listbox",
    onSelect: choose,
    row: (index) =>
      h(
        "div",
        { role: "option" },
        h(
          "span",
          { class: "name" },
          `Round ${index + 1} `,
          index === best && h("span", { class: "badge good" }, "kept"),
        ),
        h("span", { class: "muted" }, changeInBrief(changesOf(rounds, tried, index), index)),
        h("span", { class: "number" }, reading.brief(reading.value(rounds[index]))),
      ),
  });

  function show(index) {
    list.show([...rounds.keys()], index);
    list.reveal();
    fill(curve, errorCurve(rounds, reading, index, best, choose));
    fill(change, promptChange(rounds, tried, reading, index, noun));
  }

  function choose(index) {
    show(index);
    remember(index + 1);
  }

  show(rounds[round - 1] ? round - 1 : reached > 0 ? reached : rounds.length - 1);
  const footnote = h("p", { class: "note" }, reading.note);
  return h(
    "div",
    { class: "stack learning" },
    h(
      "div",
      { class: "halves" },
      h("figure", { class: "card" }, h("figcaption", {}, "Error by round"), curve, footnote),
      h("figure", { class: "card" }, h("figcaption", {}, `The prompt's ${noun}s`), list.element, change),
    ),
    tried.length > 0 && lessonTable(tried, kept, stop, noun),
  );
}

const MEASURED = {
  value: (round) => changeOf(round.measured),
  brief: percent,
  full: ({ measured: both }) =>
    both
      ? `error ${figure(both.error)}, against the starting prompt's ${figure(both.error_without)} on the same ${count(both.windows, "window")}`
      : "it forecast no window that the starting prompt did",
  name: "against the starting prompt",
  axis: { title: "change in error", tickformat: "+~%", zeroline: true },
  note:
    "Each point sets a prompt beside the starting one, on the windows that both forecast. " +
    "A prompt that shared none has no point. The search used these windows, so they are no test.",
};

// For a run that an earlier release stored.
const RECORDED = {
  value: (round) => round.practice_error,
  brief: figure,
  full: (round) => `practice error ${figure(round.practice_error)}, as recorded`,
  name: "practice error",
  axis: { title: "MAE, in deviations" },
  note: "This run stored no comparison on the same windows. If its policy was the race, these are estimates.",
};

// By a lesson's shortfall: the test that it failed, and whether more calls might have changed that.
const SHORTFALLS = {
  "no gain": { why: "It did not lower the error." },
  "lost the check": { why: "No prompt that held it beat the kept one, on the windows that chose between them." },
  unproven: { why: "Its gain was too small or too uncertain to be proven.", open: true },
  "not compared": { why: "It was never measured on its own.", open: true },
};

/** A run of an earlier release has no `shortfall`, and nor has a lesson that a person took out. */
function fateOf({ text, measured, shortfall }, kept, stop) {
  if (!kept) return ["", "undecided", "The search has not ended."];
  if (kept.includes(text)) return ["good", "kept", ""];
  const shown = !measured ? "not compared" : changeOf(measured) < 0 ? "unproven" : "no gain";
  const { why, open } = SHORTFALLS[shortfall ?? shown];
  if (open && stop === "budget") return ["", "undecided", "The budget ran out before it was proven."];
  return ["bad", "rejected", why];
}

function lessonTable(tried, kept, stop, noun) {
  const fate = ([tone, word, why]) =>
    h("div", { class: "fate" }, h("span", { class: `badge ${tone}` }, word), " ", h("span", { class: "muted" }, why));
  const rows = tried.map(({ text, measured, shortfall }) => [
    text,
    fate(fateOf({ text, measured, shortfall }, kept, stop)),
    whole(measured?.windows ?? 0),
    figure(measured?.error_without),
    figure(measured?.error),
    percent(changeOf(measured)),
  ]);
  const header = [noun, "outcome", "windows", "error without", "error with", "change"];
  const notes = [`A ${noun} is measured on the windows that were forecast by two prompts which differed only in it.`];
  return table({ title: `Every ${noun} that was tried`, header, rows, notes }, "lessons");
}

function changesOf(rounds, tried, index) {
  const [before, after] = [rounds[index - 1]?.lessons ?? rounds[0].lessons, rounds[index].lessons];
  const dropped = before.filter((text) => !after.includes(text));
  const passedOver = tried.filter(({ text, round }) => round === index + 1 && ![...before, ...after].includes(text));
  return [
    ...after.map((text) => ({ text, how: before.includes(text) ? "same" : "added" })),
    ...dropped.map((text) => ({ text, how: "dropped" })),
    ...passedOver.map(({ text }) => ({ text, how: "tried" })),
  ];
}

function changeInBrief(changes, index) {
  const counted = (how) => changes.filter((change) => change.how === how).length;
  const parts = ["added", "dropped", "tried"].filter(counted).map((how) => `${counted(how)} ${how}`);
  return parts.join(", ") || (index ? "no change" : "starting prompt");
}

function promptChange(rounds, tried, reading, index, noun) {
  const tags = { same: "span", added: "ins", dropped: "del", tried: "span" };
  const lines = changesOf(rounds, tried, index).map(({ text, how }) =>
    h("li", { class: how }, how === "tried" && h("span", { class: "muted" }, "Tried: "), h(tags[how], {}, text)),
  );
  const now = rounds[index];
  return [
    h("p", { class: "note" }, `Round ${index + 1}, after ${count(now.calls, "call")}: ${reading.full(now)}.`),
    lines.length ? h("ul", { class: "changes" }, lines) : h("p", { class: "muted" }, `This prompt has no ${noun}s.`),
  ];
}

function errorCurve(rounds, reading, selected, best, choose) {
  const x = rounds.map((_, index) => index + 1);
  const values = rounds.map(reading.value);
  const curve = {
    name: reading.name,
    x,
    y: values,
    mode: "lines+markers",
    line: { color: colour(0), width: 2 },
    marker: { size: x.map((round) => (round === selected + 1 ? 12 : 6)), opacity: 1 },
    text: values.map(reading.brief),
    hoverinfo: "text",
  };
  const label = { text: "kept", textposition: "middle", textangle: 0, xanchor: "right" };
  const describe = ({ muted }) => ({
    traces: [curve],
    layout: {
      xaxis: { title: "round", dtick: Math.ceil(rounds.length / 12), range: [0.6, rounds.length + 0.4] },
      yaxis: { ...reading.axis, zerolinecolor: muted },
      shapes: best < 0 ? [] : [{ ...keptLine(best + 1, muted), label }],
    },
  });
  return chart("Error of each round's prompt", describe, (point) => choose(point.pointIndex));
}

const keptLine = (x, color) => ({
  type: "line",
  x0: x,
  x1: x,
  y0: 0,
  y1: 1,
  yref: "paper",
  line: { color, width: 1, dash: "dot" },
});

// A search for a better prompt: its error curve, beside what each round changed.

import { chart, colour } from "report/charts.js";
import { fill, h } from "report/dom.js";
import { count, figure, percent } from "report/format.js";
import { LongList } from "report/long_list.js";

export const STOPS = {
  converged: "the prompt or its error stopped changing",
  "refiner done": "the refiner had nothing more to teach",
  "round limit": "it reached the limit on rounds",
  budget: "it used up its budget of calls or dollars",
};

export const stopText = (stop) => (Object.hasOwn(STOPS, stop) ? `${stop}: ${STOPS[stop]}` : stop);

/** `kept` is the list of lessons that the search ended with. `round` counts from 1. */
export function learning({ rounds, kept, stop }, { round, remember = () => {} } = {}) {
  const isKept = (one) => `${one.lessons}` === `${kept}`;
  const [reached, best] = [rounds.findIndex(isKept), rounds.findLastIndex(isKept)];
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
        h("span", { class: "muted" }, changeInBrief(changesOf(rounds, index), index)),
        h("span", { class: "number" }, figure(rounds[index].practice_error)),
      ),
  });

  function show(index) {
    list.show([...rounds.keys()], index);
    list.reveal();
    fill(curve, errorCurve(rounds, index, best, choose));
    fill(change, promptChange(rounds, index));
  }

  function choose(index) {
    show(index);
    remember(index + 1);
  }

  show(rounds[round - 1] ? round - 1 : reached > 0 ? reached : rounds.length - 1);
  const footnote = h(
    "p",
    { class: "note" },
    stop && `${stopText(stop).replace(/^./, (first) => first.toUpperCase())}. `,
    "These errors come from windows that the search used, so they are no test.",
  );
  return h(
    "div",
    { class: "halves learning" },
    h("figure", { class: "card" }, h("figcaption", {}, "Error by round"), curve, footnote),
    h("figure", { class: "card" }, h("figcaption", {}, "The prompt's lessons"), list.element, change),
  );
}

function changesOf(rounds, index) {
  const [before, after] = [rounds[index - 1]?.lessons ?? rounds[0].lessons, rounds[index].lessons];
  const dropped = before.filter((text) => !after.includes(text));
  return [
    ...after.map((text) => ({ text, how: before.includes(text) ? "same" : "added" })),
    ...dropped.map((text) => ({ text, how: "dropped" })),
  ];
}

function changeInBrief(changes, index) {
  const counted = (how) => changes.filter((change) => change.how === how).length;
  const parts = ["added", "dropped"].filter(counted).map((how) => `${counted(how)} ${how}`);
  return parts.join(", ") || (index ? "no change" : "starting prompt");
}

function promptChange(rounds, index) {
  const [before, now] = [rounds[index - 1], rounds[index]];
  const moved = before?.practice_error ? ` (${percent(now.practice_error / before.practice_error - 1)})` : "";
  const tags = { same: "span", added: "ins", dropped: "del" };
  const lines = changesOf(rounds, index).map(({ text, how }) => h("li", { class: how }, h(tags[how], {}, text)));
  return [
    h(
      "p",
      { class: "note" },
      `Round ${index + 1}, after ${count(now.calls, "call")}: practice error ${figure(now.practice_error)}${moved}`,
    ),
    lines.length ? h("ul", { class: "changes" }, lines) : h("p", { class: "muted" }, "This prompt has no lessons."),
  ];
}

function errorCurve(rounds, selected, best, choose) {
  const x = rounds.map((_, index) => index + 1);
  const curve = (name, index) => ({
    name: `${name} windows`,
    x,
    y: rounds.map((round) => round[`${name}_error`]),
    mode: "lines+markers",
    connectgaps: true,
    line: { color: colour(index), width: 2 },
    marker: { size: x.map((round) => (round === selected + 1 ? 12 : 6)), opacity: 1 },
    hovertemplate: "%{y:.3f}",
  });
  const describe = ({ muted }) => ({
    traces: ["practice", "check"].map(curve).filter((trace) => trace.y.some((error) => error != null)),
    layout: {
      xaxis: { title: "round", dtick: Math.ceil(rounds.length / 12), range: [0.6, rounds.length + 0.4] },
      yaxis: { title: "MAE, in deviations" },
      shapes:
        best < 0
          ? []
          : [
              {
                ...keptLine(best + 1, muted),
                label: { text: "kept", textposition: "end", textangle: 0, xanchor: "right", yanchor: "top" },
              },
            ],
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

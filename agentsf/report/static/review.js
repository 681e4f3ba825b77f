// The evidence: the LLM's error beside the blend's, on past origins that neither taught nor chose its prompt.

import { chart, colour, tint } from "report/charts.js";
import { figures, h } from "report/dom.js";
import { dollars, percent, whole } from "report/format.js";
import { table } from "report/tables.js";

const [BETTER, WORSE] = [colour(2), colour(4)];

export function reviewCard({ test, causes }) {
  const share = (weight) => `${Math.round(100 * weight)}%`;
  const rows = causes.map(({ cause, edits, helped, weight }) => [cause, whole(edits), whole(helped), share(weight)]);
  return h(
    "figure",
    { class: "card review" },
    h("figcaption", {}, "The LLM's edits of past windows"),
    table({ header: ["cause", "edits", "helped", "share applied"], rows }),
    changeBars(test),
  );
}

/** For a run of format 1, whose LLM corrected every step and passed a gate or did not. */
export function gateCard({ ruling, unreadable, cost_usd: cost }) {
  const better = ruling.llm_errors.filter((error, origin) => error < ruling.blend_errors[origin]).length;
  return h(
    "figure",
    { class: "card gate" },
    h("figcaption", {}, "The gate: did the LLM beat the blend?"),
    figures([
      ["Change in error", percent(ruling.change)],
      ["95% interval", ruling.interval.map(percent).join(" to ")],
      ["LLM better at", `${whole(better)} of ${whole(ruling.origins)} origins`],
      ["Weight given", `${Math.round(100 * ruling.weight)}%`],
      ["Unreadable replies", unreadable > 0 && whole(unreadable)],
      ["Cost", dollars(cost)],
    ]),
    changeBars(ruling),
    h(
      "p",
      { class: "note" },
      "To pass, the whole interval must lie below zero, and the total squared error must fall.",
    ),
  );
}

function changeBars({ blend_errors: blend, llm_errors: llm, interval }) {
  const [low, high] = interval ?? [];
  const changes = blend.map((error, origin) => (error > 0 ? llm[origin] / error - 1 : null));
  const bars = (name, hue, passes) => ({
    type: "bar",
    name,
    x0: 1,
    y: changes.map((change) => (change != null && passes(change) ? change : null)),
    marker: { color: hue },
    customdata: blend.map((error, origin) => [error, llm[origin]]),
    hovertemplate: "%{y:+.1%}: %{customdata[0]:.3f} without the LLM, %{customdata[1]:.3f} with it",
  });
  const band = { type: "rect", xref: "paper", x0: 0, x1: 1, y0: low, y1: high, layer: "below", line: { width: 0 } };
  return chart("The LLM's change in error at each origin", ({ muted }) => ({
    traces: [bars("LLM better", BETTER, (change) => change < 0), bars("no better", WORSE, (change) => change >= 0)],
    layout: {
      barmode: "overlay",
      bargap: 0.45,
      xaxis: { title: "past window, oldest first", dtick: Math.ceil(blend.length / 20) },
      yaxis: { title: "change in error", tickformat: "+~%", zeroline: true, zerolinecolor: muted },
      shapes: interval ? [{ ...band, fillcolor: tint(colour(0), 0.15), name: "95% interval", showlegend: true }] : [],
    },
  }));
}

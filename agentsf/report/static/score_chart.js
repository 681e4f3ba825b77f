// Each method's error by horizon.

import { chart, methodColour, plain } from "report/charts.js";
import { choice, fill, h } from "report/dom.js";
import { figure } from "report/format.js";

const LOG_RATIO = 10; // of the largest error to the smallest, past which the best methods could not be told apart
const CHARACTER_WIDTH = 8;
// All that a run of an earlier release has.
export const PLAIN_MEASURES = [
  { key: "mse", name: "MSE" },
  { key: "mae", name: "MAE" },
];

/** It opens on the first measure. `rows` have a label, a horizon and each measure's key. Those of `run` B are dashed. */
export function scoreCard(dataset, rows, measures = PLAIN_MEASURES) {
  const holder = h("div", {});
  const errors = rows.map((row) => row[measures[0].key]).filter((error) => error != null);
  const lopsided = Math.min(...errors) > 0 && Math.max(...errors) > LOG_RATIO * Math.min(...errors);
  const state = { measure: measures[0], scale: lopsided ? "log" : "linear" };
  const show = (changes) => fill(holder, scoreChart(rows, Object.assign(state, changes)));
  const controls = [
    choice(
      "Metric",
      measures.map(({ name }, place) => [place, name]),
      0,
      (place) => show({ measure: measures[place] }),
    ),
    new Set(rows.map((row) => row.horizon)).size > 1 &&
      choice(
        "Scale",
        [
          ["linear", "linear"],
          ["log", "log"],
        ],
        state.scale,
        (scale) => show({ scale }),
      ),
  ];
  const caption = h("figcaption", {}, `${dataset}: error by horizon`, h("span", { class: "spaced" }, controls));
  return h("figure", { class: "card" }, caption, show({}));
}

function scoreChart(rows, { measure: { key, name: title }, scale }) {
  const labels = [...new Set(rows.map((row) => row.label))];
  const horizons = [...new Set(rows.map((row) => row.horizon))].sort((a, b) => a - b);
  const lines = [...Map.groupBy(rows, (row) => (row.run ? `${row.run}: ` : "") + row.label)].map(([name, own]) => ({
    name: plain(name),
    colour: methodColour(own[0].label, labels),
    dash: own[0].run === "B" ? "dash" : "solid",
    values: horizons.map((horizon) => mean(own.filter((row) => row.horizon === horizon).map((row) => row[key]))),
  }));
  return chart(`${title} of each method by horizon`, () =>
    (horizons.length > 1 ? curves : bars)(lines, horizons, title, scale),
  );
}

const curves = (lines, horizons, title, scale) => ({
  traces: lines.map(({ name, colour, dash, values }) => ({
    name,
    x: horizons,
    y: values,
    mode: "lines+markers",
    line: { color: colour, width: 2, dash },
    hovertemplate: "%{y:.4~g}",
  })),
  layout: {
    xaxis: { title: "steps ahead", type: "category" },
    yaxis: { title, type: scale, rangemode: "tozero", tickformat: "~g" },
  },
});

const bars = (lines, [horizon], title) => ({
  traces: [
    {
      type: "bar",
      orientation: "h",
      x: lines.map((line) => line.values[0]),
      y: lines.map((line) => line.name),
      marker: { color: lines.map((line) => line.colour) },
      text: lines.map((line) => figure(line.values[0])),
      textposition: "outside",
      cliponaxis: false,
      hoverinfo: "skip",
    },
  ],
  layout: {
    showlegend: false,
    margin: { l: 8, t: 12, b: 8, r: CHARACTER_WIDTH * Math.max(...lines.map((line) => figure(line.values[0]).length)) },
    bargap: lines.length < 4 ? 0.6 : 0.35,
    xaxis: { title: `${title} at horizon ${horizon}`, showgrid: true },
    yaxis: { type: "category", autorange: "reversed", showgrid: false, ticksuffix: "  " },
  },
});

/** A seed or horizon that failed leaves it unknown. */
export const mean = (values) =>
  !values.length || values.includes(null) ? null : values.reduce((sum, value) => sum + value) / values.length;

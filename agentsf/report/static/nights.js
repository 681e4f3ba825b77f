// The error and coverage of the forecasts of one name, by night and by rows ahead.

import { chart, colour, methodColour } from "report/charts.js";
import { h } from "report/dom.js";

export function nightCards(nights) {
  if (!nights) return [];
  return [
    card("By night", nights.by_night, "night", "the last date that the forecast saw", nights.level),
    card("By rows ahead", nights.by_lead, "lead", "rows ahead", nights.level),
  ];
}

function card(title, rows, key, axis, level) {
  const line = (name, value, style, more = {}) => ({
    name,
    x: rows.map((row) => row[key]),
    y: rows.map(value),
    mode: rows.length > 60 ? "lines" : "lines+markers",
    line: style,
    hovertemplate: "%{y:,.4~r}",
    ...more,
  });
  const drawn = chart(`${title}: error and coverage`, () => ({
    traces: [
      line("MAE", (row) => row.mae, { color: colour(0), width: 2.5 }),
      line("seasonal naive's MAE", (row) => row.seasonal_naive_mae, { color: methodColour("naive", []), width: 1.5 }),
      line(`inside the ${level}% range`, (row) => row.coverage, { color: colour(2), width: 1.5, dash: "dot" }, {
        yaxis: "y2",
        hovertemplate: "%{y:.0%}",
      }),
    ],
    layout: {
      xaxis: { title: axis, ...(key === "lead" && rows.length < 15 && { dtick: 1 }) },
      yaxis: { title: "MAE", rangemode: "tozero" },
      yaxis2: { overlaying: "y", side: "right", range: [0, 1.05], tickformat: ".0%", showgrid: false, automargin: true },
    },
  }));
  return h("figure", { class: "card" }, h("figcaption", {}, title), drawn);
}

// The parts of --explain, as bars that stand on the trend and end at the forecast.

import { chart, colour, plain } from "report/charts.js";
import { h } from "report/dom.js";
import { signed, tickWriter, valueText } from "report/format.js";

export function explainedChart({ sheet, series, ticks, history }, { point, explained }) {
  if (!explained.length) return null;
  const x = (sheet.dated ? ticks.map(tickWriter(ticks, true)) : ticks).slice(history.length);
  const [[, trend], ...others] = explained;
  const [above, below] = [[...trend], [...trend]];
  const labelled = (texts) => ({ customdata: texts, hovertemplate: "%{customdata}" });
  const bars = others
    .map(([name, values], index) => {
      const base = values.map((value, step) => ((value < 0 ? below : above)[step] += value) - value);
      const marker = { color: colour(index) };
      return { type: "bar", name: plain(name), x, y: values, base, marker, ...labelled(values.map(signed)) };
    })
    .filter(({ y }) => y.some(Boolean));
  const line = (name, y, more) => ({ name, x, y, ...labelled(y.map(valueText)), ...more });
  return [
    h("p", { class: "note" }, "The parts of the forecast. They describe the model, and are not causes."),
    chart(`The parts of the forecast of ${series}`, ({ ink, muted }) => ({
      traces: [
        line("trend", trend, { mode: x.length > 1 ? "lines" : "markers", line: { color: muted, width: 2 } }),
        ...bars,
        line("forecast", point, { mode: "markers", marker: { color: ink, size: x.length > 60 ? 3 : 6 } }),
      ],
      layout: {
        barmode: "overlay",
        xaxis: { type: sheet.dated ? "date" : "linear" },
        yaxis: { title: sheet.target, separatethousands: true },
      },
    })),
  ];
}

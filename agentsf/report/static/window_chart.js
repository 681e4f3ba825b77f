// One window: its history, truth, events and forecasts. One method also shows its intervals and its parts.

import { chart, colour, methodColour, plain, tint } from "report/charts.js";
import { signed, tickWriter, valueText } from "report/format.js";
import { drawnMarks } from "report/window_edits.js";

/** `marks` are the edits of the method in `focus`. */
export function windowChart(window, focus, marks) {
  const { sheet, history, truth, methods } = window;
  const at = (tick) => (sheet.dated ? tickWriter([tick], true)(tick) : tick);
  const times = sheet.dated ? window.ticks.map(tickWriter(window.ticks, true)) : window.ticks;
  const ahead = times.slice(history.length);
  const names = methods.map((method) => method.name);
  const focused = methods.find((method) => method.name === focus);

  // Each line starts from the last value seen.
  const line = (name, values, style, more = {}) => ({
    name: plain(name),
    x: [times[history.length - 1], ...ahead],
    y: [history.at(-1), ...values],
    mode: values.length < 3 || values.includes(null) ? "lines+markers" : "lines",
    marker: { size: [0, ...values.map(() => 5)], opacity: 1, line: { width: 0 } },
    line: style,
    ...more,
  });
  const forecasts = methods.map(({ name, point }) =>
    line(name, point, { color: methodColour(name, names), width: name === focus ? 2.75 : 1.25 }),
  );
  const parts = focused.parts.map(([name, values], index) => {
    const style = { color: colour(names.length + index), width: 1.25, dash: "dot" };
    return line(methods.length > 1 ? `${focus}: ${name}` : name, values, style, { legendrank: 2000 });
  });

  return chart(`Forecast of ${window.series} from ${ahead[0]}`, ({ ink, muted }) => {
    const seen = { name: "history", x: times, y: history, line: { color: muted, width: 1.5 } };
    const edits = drawnMarks(marks, window.ticks, {
      at,
      half: halfStep(window.ticks),
      near: (times.length - firstRow(window)) / 25,
      ink,
    });
    const origin = times[history.length - 1];
    const divider = { type: "line", x0: origin, x1: origin, y0: 0, y1: 1, yref: "paper" };
    const truths = truth.length ? [line("truth", truth, { color: ink, width: 2.25 }, { legendrank: 2 })] : [];
    const drawn = [
      ...bands(focused, ahead, methodColour(focus, names)),
      { ...seen, mode: "lines+markers", marker: loneMarkers(history), legendrank: 1 },
      ...parts,
      ...forecasts,
      ...truths,
      ...edits.traces,
    ];
    // Plotly would label each trace's nearest point, even one of another date. So one unseen trace holds every label.
    const labels = {
      x: times,
      y: times.map(() => 0.5),
      yaxis: "y2",
      mode: "none",
      showlegend: false,
      text: times.map((_, row) => rowLabel(row, window, focused, [...truths, ...forecasts, ...parts], marks)),
      hovertemplate: "%{text}<extra></extra>",
    };
    return {
      traces: [...drawn.map((trace) => ({ ...trace, hoverinfo: "skip" })), labels],
      layout: {
        xaxis: { type: sheet.dated ? "date" : "linear", range: firstRange(window, at) },
        yaxis: { title: sheet.target, range: valueRange(window, focused), separatethousands: true },
        yaxis2: { overlaying: "y", range: [0, 1], visible: false, fixedrange: true },
        shapes: [...edits.shapes, { ...divider, line: { color: muted, width: 1, dash: "dot" } }],
        hoverdistance: -1,
      },
    };
  });
}

function bands({ intervals }, ahead, hue) {
  return intervals.flatMap(({ level, lo, hi }) => {
    const name = `${level}% interval`;
    const common = { x: ahead, mode: "lines", line: { width: 0 }, legendgroup: name, legendrank: 1500 };
    if (ahead.length === 1) {
      const whisker = { array: [0], arrayminus: [hi[0] - lo[0]], color: tint(hue, 0.35), thickness: 10, width: 0 };
      return [{ ...common, name, y: hi, error_y: whisker }];
    }
    return [
      { ...common, y: lo, showlegend: false },
      { ...common, name, y: hi, fill: "tonexty", fillcolor: tint(hue, 0.2) },
    ];
  });
}

function rowLabel(row, { history }, { intervals, quantiles }, lines, marks) {
  const step = row - history.length;
  const swatch = (hue) => `<span style="color:${hue}">■</span> `;
  const values =
    step < 0
      ? [`history: ${valueText(history[row])}`]
      : [
          ...lines.map(({ name, y, line }) => `${swatch(line.color)}${name}: ${valueText(y[step + 1])}`),
          ...intervals.map(({ level, lo, hi }) =>
            plain(`${level}% interval: ${valueText(lo[step])} to ${valueText(hi[step])}`),
          ),
          ...quantiles.map(([percent, values]) => plain(`${percent}% quantile: ${valueText(values[step])}`)),
        ];
  const edits = marks
    .filter(({ first, last }) => first <= row && row <= last)
    .map(({ colour: hue, text, first, last, change }) => {
      const effect = change ? `: ${signed(change)}${last > first ? ` over ${last - first + 1} rows` : ""}` : "";
      return swatch(hue) + plain(short(text, 60)) + effect;
    });
  return [...values, ...edits].join("<br>");
}

/** At first the forecast gets a fair share of the width. A double click shows all the history. */
const firstRow = ({ history, sheet }) => Math.max(history.length - Math.max(Math.round(2.5 * sheet.horizon), 42), 0);

const firstRange = (window, at) => [
  at(window.ticks[firstRow(window)]),
  at(window.ticks.at(-1) + halfStep(window.ticks)),
];

function valueRange(window, focused) {
  const values = [
    window.history.slice(firstRow(window)),
    window.truth,
    window.methods.map((method) => method.point),
    focused.intervals.map(({ lo, hi }) => [lo, hi]),
    focused.parts.map(([, part]) => part),
  ]
    .flat(3)
    .filter((value) => value != null);
  const [low, high] = [Math.min, Math.max].map((pick) => values.reduce((a, b) => pick(a, b), values[0]));
  return high > low ? [low - 0.06 * (high - low), high + 0.08 * (high - low)] : undefined;
}

/** A value between two gaps has no line, so it gets a dot. */
const loneMarkers = (values) => ({
  size: values.map((_, row) => (values[row - 1] == null && values[row + 1] == null ? 4 : 0)),
  line: { width: 0 },
});

const halfStep = (ticks) => Math.min(...ticks.slice(-8).map((tick, i, last) => tick - last[i - 1] || Infinity)) / 2;

const short = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

// One window: its history, truth, events and forecasts. One method also shows its intervals and its parts.

import { chart, colour, methodColour, plain, tint } from "report/charts.js";
import { tickText } from "report/format.js";

const EVENT = "#d9a21b";
const MOST_SHADED = 120;
const MOST_NUMBERED = 12;

/** The kinds of event that touch the forecast, as [text, occurrences], in the order that numbers them. */
export function comingEvents({ events, history }) {
  const coming = events.filter((event) => event.last >= history.length).sort((a, b) => a.first - b.first);
  return [...Map.groupBy(coming, (event) => event.text)].slice(0, MOST_NUMBERED);
}

export function windowChart(window, focus) {
  const { sheet, history, truth, methods } = window;
  const at = (tick) => (sheet.dated ? tickText(tick, true) : tick);
  const times = window.ticks.map(at);
  const ahead = times.slice(history.length);
  const names = methods.map((method) => method.name);
  const focused = methods.find((method) => method.name === focus);

  // Each line starts from the last value seen, with a point that has no label of its own.
  const line = (name, values, style, more = {}) => ({
    name: plain(name),
    x: [times[history.length - 1], ...ahead],
    y: [history.at(-1), ...values],
    mode: values.length < 3 || values.includes(null) ? "lines+markers" : "lines",
    marker: { size: [0, ...values.map(() => 5)], opacity: 1, line: { width: 0 } },
    hovertemplate: ["<extra></extra>", ...values.map(() => "%{y:,.7~r}")],
    line: style,
    ...more,
  });
  const forecasts = methods.map(({ name, point }) =>
    line(name, point, { color: methodColour(name, names), width: name === focus ? 2.75 : 1.25 }),
  );
  const parts = focused.parts
    .map(([name, values], index) =>
      line(methods.length > 1 ? `${focus}: ${name}` : name, values, {
        color: colour(names.length + index),
        width: 1.25,
        dash: "dot",
      }),
    );

  return chart(`Forecast of ${window.series} from ${ahead[0]}`, ({ ink, muted }) => {
    const seen = { name: "history", x: times, y: history, line: { color: muted, width: 1.5 } };
    const marks = eventMarks(window, at, ink);
    const origin = times[history.length - 1];
    const divider = { type: "line", x0: origin, x1: origin, y0: 0, y1: 1, yref: "paper" };
    return {
      traces: [
        ...bands(focused, ahead, methodColour(focus, names)),
        { ...seen, mode: "lines+markers", marker: loneMarkers(history), hovertemplate: "%{y:,.7~r}", legendrank: 1 },
        ...parts.map((part) => ({ ...part, legendrank: 2000 })),
        ...forecasts,
        ...(truth.length ? [line("truth", truth, { color: ink, width: 2.25 }, { legendrank: 2 })] : []),
        ...marks.traces,
      ],
      layout: {
        xaxis: { type: sheet.dated ? "date" : "linear", range: firstRange(window, at) },
        yaxis: { title: sheet.target, range: valueRange(window, focused), separatethousands: true },
        yaxis2: { overlaying: "y", range: [0, 1], visible: false, fixedrange: true },
        shapes: [...marks.shapes, { ...divider, line: { color: muted, width: 1, dash: "dot" } }],
        annotations: marks.annotations,
      },
    };
  });
}

function bands({ intervals }, ahead, hue) {
  return intervals.flatMap(({ level, lo, hi }) => {
    const name = `${level}% interval`;
    const common = { x: ahead, mode: "lines", line: { width: 0 }, legendgroup: name, legendrank: 1500 };
    const labels = { name, customdata: lo, hovertemplate: "%{customdata:,.7~r} to %{y:,.7~r}" };
    if (ahead.length === 1) {
      const whisker = { array: [0], arrayminus: [hi[0] - lo[0]], color: tint(hue, 0.35), thickness: 10, width: 0 };
      return [{ ...common, ...labels, y: hi, error_y: whisker }];
    }
    return [
      { ...common, y: lo, showlegend: false, hoverinfo: "skip" },
      { ...common, ...labels, y: hi, fill: "tonexty", fillcolor: tint(hue, 0.2) },
    ];
  });
}

function eventMarks(window, at, ink) {
  const { events, ticks } = window;
  if (!events.length) return { traces: [], shapes: [], annotations: [] };
  const half = halfStep(ticks);
  const middle = ({ first, last }) => at(ticks[Math.floor((first + last) / 2)]);
  const latest = events.toSorted((a, b) => a.first - b.first).slice(-MOST_SHADED);
  const shade = { type: "rect", yref: "paper", y0: 0, y1: 1, layer: "below", line: { width: 0 } };
  const label = {
    y: 0.975,
    yref: "paper",
    yanchor: "top",
    showarrow: false,
    font: { size: 12, color: ink, weight: 600 },
  };
  const markers = {
    name: "event",
    x: events.map(middle),
    y: events.map(() => 0.985),
    yaxis: "y2",
    mode: "markers",
    marker: { symbol: "triangle-down", size: 8, color: EVENT },
    text: events.map((event) => plain(short(event.text, 80))),
    hovertemplate: "%{text}",
    legendrank: 3000,
  };
  return {
    traces: [markers],
    shapes: latest.map(({ first, last }) => ({
      ...shade,
      x0: at(ticks[first] - half),
      x1: at(ticks[last] + half),
      fillcolor: tint(EVENT, 0.16),
    })),
    annotations: comingEvents(window).flatMap(([, dates], index) =>
      dates.slice(0, MOST_NUMBERED).map((event) => ({ ...label, x: middle(event), text: `${index + 1}` })),
    ),
  };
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

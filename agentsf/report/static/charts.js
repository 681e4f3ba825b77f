// Plotly charts that follow their box's width and the colour scheme.

import { h } from "report/dom.js";

const PALETTE = [
  "#3b6fe0",
  "#e07b1a",
  "#1a9e77",
  "#b453d6",
  "#d6455d",
  "#17a2c4",
  "#a08a12",
  "#7a6ff0",
  "#e377c2",
  "#a5694f",
  "#6fb52c",
  "#4f8691",
];
const CONFIG = { displayModeBar: false, doubleClick: "reset+autosize" };

const drawings = new Map();
const resizing = new ResizeObserver((entries) => entries.forEach((entry) => draw(entry.target)));
let loading;

matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redrawCharts);

/** `describe(colours)` gives `{traces, layout}`, once the returned element is on the page. */
export function chart(label, describe, onClick) {
  const element = h("div", { class: "chart", role: "img", "aria-label": label });
  drawings.set(element, { describe, onClick });
  resizing.observe(element);
  return element;
}

export function redrawCharts() {
  for (const element of drawings.keys()) draw(element);
}

/** Plotly reads tags, entities and %{fields} in its labels. */
export const plain = (text) => `${text}`.replace(/[&<>%]/g, (character) => `&#${character.charCodeAt(0)};`);

export const colour = (index) => PALETTE[index % PALETTE.length];

/** Naive is the yardstick, so it is grey. */
export const methodColour = (name, names) =>
  name === "naive" ? "#8a93a3" : colour(names.filter((other) => other !== "naive").indexOf(name));

export function tint(hex, opacity) {
  const channels = [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));
  return `rgba(${channels.join(",")},${opacity})`;
}

async function draw(element) {
  const Plotly = await plotly();
  const drawing = drawings.get(element);
  if (!element.isConnected) {
    resizing.unobserve(element);
    drawings.delete(element);
    return Plotly.purge(element);
  }
  if (!drawing || !element.clientWidth) return;
  const colours = themeColours();
  const { traces, layout } = drawing.describe(colours);
  await Plotly.react(element, traces, themed(layout, colours, element), CONFIG);
  if (drawing.onClick && element.on) {
    element.removeAllListeners("plotly_click");
    element.on("plotly_click", (event) => drawing.onClick(event.points[0]));
  }
}

function themed(layout, { ink, muted, line, surface }, element) {
  const axis = {
    gridcolor: line,
    linecolor: line,
    zeroline: false,
    automargin: true,
    title: { standoff: 10, font: { size: 12 } },
  };
  const titled = (own = {}) => ({ ...axis, ...own, title: { ...axis.title, text: plain(own.title ?? "") } });
  return {
    width: element.clientWidth,
    height: element.clientHeight,
    margin: { l: 8, r: 12, t: 12, b: 8 },
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    font: { family: getComputedStyle(element).fontFamily, size: 12, color: muted },
    legend: { orientation: "h", x: 0, y: 1.02, yanchor: "bottom", font: { color: ink }, traceorder: "normal" },
    showlegend: true,
    hovermode: "x unified",
    hoverlabel: { bgcolor: surface, bordercolor: line, font: { color: ink }, namelength: 40 },
    uirevision: "kept",
    ...layout,
    xaxis: titled({ showgrid: false, showline: true, spikethickness: -2, spikecolor: muted, ...layout.xaxis }),
    yaxis: titled(layout.yaxis),
  };
}

function themeColours() {
  const probe = document.body.appendChild(h("span", { hidden: true }));
  const resolved = ["ink", "muted", "line", "surface"].map((name) => {
    probe.style.color = `var(--${name})`;
    return [name, getComputedStyle(probe).color];
  });
  probe.remove();
  return Object.fromEntries(resolved);
}

/** A report holds Plotly. The viewer fetches it for its first chart, since it is slow to load. */
function plotly() {
  loading ??= window.Plotly
    ? Promise.resolve(window.Plotly)
    : new Promise((resolve, reject) => {
        document.head.append(
          h("script", { src: "/static/plotly.js", onload: () => resolve(window.Plotly), onerror: reject }),
        );
      });
  return loading;
}

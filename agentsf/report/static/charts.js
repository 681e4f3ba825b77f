// Plotly charts that follow their box's width and the colour scheme.

import { isRightToLeft } from "report/direction.js";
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
const PAPER = { width: 680, height: 340 };

const drawings = new Map();
const resizing = new ResizeObserver((entries) => entries.forEach((entry) => draw(entry.target)));
let loading, printing;

matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redrawCharts);
// The browser lays out the paper as soon as these return, so they cannot wait for a resize.
addEventListener("beforeprint", () => setPrinting(true));
addEventListener("afterprint", () => setPrinting(false));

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

/** A whole name, for a label. Plotly reads tags, entities and %{fields} there. */
export function plain(text) {
  const escaped = `${text}`.replace(/[&<>%]/g, (character) => `&#${character.charCodeAt(0)};`);
  return isRightToLeft(escaped) ? `\u2068${escaped}\u2069` : escaped;
}

export const colour = (index) => PALETTE[index % PALETTE.length];

/** Naive is the yardstick, so it is grey. */
export const methodColour = (name, names) =>
  name === "naive" ? "#8a93a3" : colour(names.filter((other) => other !== "naive").indexOf(name));

export function tint(hex, opacity) {
  const channels = [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));
  return `rgba(${channels.join(",")},${opacity})`;
}

function setPrinting(now) {
  printing = now;
  document.documentElement.classList.toggle("printing", now);
  redrawCharts();
}

async function draw(element) {
  const Plotly = window.Plotly ?? (await loadPlotly());
  const drawing = drawings.get(element);
  if (!element.isConnected) {
    resizing.unobserve(element);
    drawings.delete(element);
    return Plotly.purge(element);
  }
  if (!drawing || !element.clientWidth) return;
  const colours = themeColours();
  const { traces, layout } = drawing.describe(colours);
  // Plotly counts a tap twice, as a touch and as the click that follows it.
  const config = { displayModeBar: false, doubleClick: isTouched() ? false : "reset+autosize" };
  const drawn = Plotly.react(element, traces, themed(layout, colours, element), config);
  // With this the drawing shrinks to fit any paper.
  for (const layer of element.querySelectorAll(".main-svg"))
    layer.setAttribute("viewBox", `0 0 ${element.layout.width} ${element.layout.height}`);
  await drawn;
  if (drawing.onClick && element.on) {
    element.removeAllListeners("plotly_click");
    element.on("plotly_click", (event) => drawing.onClick(event.points[0]));
  }
}

const isTouched = () => matchMedia("(pointer: coarse)").matches;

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
    ...(printing ? PAPER : { width: element.clientWidth, height: element.clientHeight }),
    dragmode: isTouched() ? false : "zoom", // a swipe must scroll the page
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
function loadPlotly() {
  loading ??= new Promise((resolve, reject) => {
    const script = h("script", { src: "/static/plotly.js", onload: () => resolve(window.Plotly), onerror: reject });
    document.head.append(script);
  });
  return loading;
}

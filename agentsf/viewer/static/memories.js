// Retrieved memories with their descriptions: segments laid over their context, or occasions beside the usual.

import { chart, colour } from "report/charts.js";
import { h } from "report/dom.js";
import { whole } from "report/format.js";

export function memoryView({ context, recalls }, memories) {
  if (!memories.length) return h("p", { class: "muted" }, "Nothing in the past resembled this window.");
  const described = memories.map(({ score, start, description }, index) =>
    h(
      "li",
      { style: `--tone: ${colour(index)}` },
      h("b", {}, `Memory ${index + 1}`),
      h("span", { class: "muted" }, ` similarity ${score.toFixed(2)}, from row ${whole(start)}`),
      h("div", {}, description),
    ),
  );
  const drawn = recalls === "occasions" ? occasionChart(memories) : memoryChart(context ?? [], memories);
  return [drawn, h("ul", { class: "memories" }, described)];
}

/** An occasion's `segment` is what was usual on its rows, and its `future` what happened. Both are in the data's units. */
function occasionChart(memories) {
  const bars = (name, side, color) => ({
    type: "bar",
    name,
    x: memories.map((_, index) => `${index + 1}`),
    y: memories.map((memory) => memory[side].reduce((sum, value) => sum + value, 0) / memory[side].length),
    marker: { color },
  });
  return chart("Each past occasion beside the usual", ({ muted }) => ({
    traces: [bars("usual", "segment", muted), bars("happened", "future", colour(0))],
    layout: { xaxis: { title: "memory", type: "category" }, yaxis: { title: "average, in the data's units" } },
  }));
}

function memoryChart(context, memories) {
  const ending = (values) => ({ x0: 1 - values.length, dx: 1, y: values, mode: "lines" });
  const traces = memories.flatMap(({ segment, future }, index) => {
    const common = { name: `memory ${index + 1}`, legendgroup: `${index}` };
    const line = { color: colour(index), width: 1.25 };
    return [
      { ...common, ...ending(segment), line },
      {
        ...common,
        x0: 0,
        dx: 1,
        y: [segment.at(-1), ...future],
        mode: "lines",
        line: { ...line, width: 2, dash: "dot" },
        showlegend: false,
      },
    ];
  });
  return chart("Memories over the context", ({ ink, muted }) => ({
    traces: [...traces, { name: "context", ...ending(context), line: { color: ink, width: 2 }, legendrank: 1 }],
    layout: {
      xaxis: { title: "steps from the origin (dotted: what came next)" },
      yaxis: { title: context.length ? "deviations" : "" },
      shapes: [
        { type: "line", x0: 0, x1: 0, y0: 0, y1: 1, yref: "paper", line: { color: muted, width: 1, dash: "dot" } },
      ],
    },
  }));
}

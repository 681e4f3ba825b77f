// One span: its figures, and its inputs and outputs. An LLM call shows its exact prompt and reply.

import { copyable, figures, h, notice } from "report/dom.js";
import { callsText, costText, duration, whole } from "report/format.js";
import { dataView } from "./data_view.js";
import { memoryView } from "./memories.js";
import { runAddress } from "./router.js";
import { kindBadge } from "./span_tree.js";

export async function spanDetail(span, trace, choose) {
  const head = [
    h("header", {}, kindBadge(span), h("h2", {}, span.name), visitStepper(span, choose)),
    spanFigures(span, trace),
    span.error && notice(span.error, "bad"),
    span.stopped && notice("A cap, a failure elsewhere or Ctrl-C stopped it before it had a result."),
    span.faults?.map((fault, attempt) => notice(`Attempt ${attempt + 1} failed: ${fault}.`, "warn")),
  ];
  try {
    const [inputs, outputs] = await Promise.all([span.inputs, span.outputs].map(trace.source.payload));
    return [
      head,
      span.kind === "llm" && Array.isArray(inputs) ? exchange(inputs, outputs) : sides(span, inputs, outputs),
    ];
  } catch (error) {
    return [head, notice(`Its inputs and outputs cannot be shown. ${error.message}`, "bad")];
  }
}

export function spanFigures(span, trace) {
  const { calls, unanswered, waiting, lost, lostCost, cached, tokensIn, tokensOut, cost, unpriced, retries } =
    span.total;
  const isCall = span.kind === "llm";
  const unfinished = span.end == null ? (trace.live ? " so far" : ", cut off") : "";
  const window = span.window && runAddress(trace.source.id, "windows", { span: span.id });
  return figures([
    ["Model", span.model],
    [isCall ? "Latency" : "Time", duration(trace.endOf(span) - span.start) + unfinished],
    ["LLM calls", !isCall && calls + lost > 0 && callsText(calls - cached + lost, lost)],
    [trace.live ? "In flight" : "Cut off", !isCall && waiting > 0 && whole(waiting)],
    ["Unanswered", !isCall && unanswered > 0 && whole(unanswered)],
    ["Tokens in / out", calls > 0 && `${whole(tokensIn)} / ${whole(tokensOut)}`],
    ["Cost", calls + lost > 0 && costText(unpriced ? null : cost, lostCost)],
    isCall ? ["Cache", cached ? "hit" : "miss"] : ["Cache hits", calls > 0 && whole(cached)],
    ["Retries", calls + unanswered + waiting > 0 && whole(retries)],
    ["Window", window && h("a", { href: window }, `${span.window[0]}, row ${whole(span.window[1])}`)],
  ]);
}

/** Steps between a node's visits, or between the like calls of one node. */
function visitStepper(span, choose) {
  const alike = (span.above?.children ?? []).filter((other) => other.name === span.name);
  const place = alike.indexOf(span);
  const step = (label, text, to) =>
    h("button", { class: "quiet", "aria-label": label, disabled: !to, onclick: () => choose(to) }, text);
  return (
    alike.length > 1 &&
    h(
      "span",
      { class: "stepper muted" },
      step("Previous of this name", "◀", alike[place - 1]),
      `${whole(place + 1)} of ${whole(alike.length)}`,
      step("Next of this name", "▶", alike[place + 1]),
    )
  );
}

const exchange = (messages, reply) => [
  h("h3", {}, "Prompt"),
  messages.map(({ role, content }) => copyable(content, role)),
  h("h3", {}, "Reply"),
  reply == null ? h("p", { class: "muted" }, "None has come.") : copyable(reply, "reply"),
];

function sides(span, inputs, outputs) {
  if (span.kind === "graph") delete inputs?.graph; // the diagram shows it
  return [
    span.kind === "tool" &&
      typeof outputs?.run === "string" &&
      h("p", {}, h("a", { href: runAddress(outputs.run) }, `Its run, ${outputs.run}`)),
    span.kind === "retrieval" && outputs?.memories && memoryView(inputs, outputs.memories),
    Object.entries({ Inputs: inputs, Outputs: outputs }).map(
      ([title, value]) => value != null && [h("h3", {}, title), h("div", { class: "data" }, dataView(value))],
    ),
  ];
}

// The graph, the tree of spans and the chosen span's details, kept in step.

import { choice, fill, h, notice, searchBox } from "report/dom.js";
import { count } from "report/format.js";
import { GraphPanel } from "./graph_panel.js";
import { spanDetail } from "./span_detail.js";
import { FILTERS, SpanTree } from "./span_tree.js";

export default async function traceTab(run, visit) {
  const trace = await run.trace();
  const detail = h("aside", { class: "card span-detail", "aria-label": "The chosen span", tabindex: 0 });
  const tree = new SpanTree(trace, choose);
  const graph = new GraphPanel(trace, choose);
  let selected, shownEnd;

  async function show(span) {
    [selected, shownEnd] = [span, span.end];
    tree.select(span);
    graph.show(span);
    const content = await spanDetail(span, trace, choose);
    if (span !== selected) return;
    const focused = detail.contains(document.activeElement) && document.activeElement.ariaLabel;
    fill(detail, content).scrollTop = 0;
    if (focused) (detail.querySelector(`[aria-label="${CSS.escape(focused)}"]:enabled`) ?? detail).focus();
  }

  function choose(span) {
    visit.remember({ span: span.id });
    show(span);
  }

  function narrow(changes) {
    visit.remember(changes);
    tree.narrow(visit.query);
    tree.list.reveal();
  }

  function refresh() {
    tree.narrow(visit.query);
    const asked = trace.spans.get(Number(visit.query.span));
    const first = asked?.total ? asked : (trace.ordered.find((span) => span.kind === "graph") ?? trace.roots[0]);
    if (!selected && first) show(first);
    else if (selected && selected.end !== shownEnd) show(selected);
    else if (selected) graph.show(selected);
  }

  refresh();
  run.onGrowth = refresh;
  if (!selected)
    fill(detail, h("p", { class: "muted" }, trace.live ? "No span has begun yet." : "This run has no spans."));
  const search = searchBox("Find spans", visit.query.q, (q) => narrow({ q }));
  const filters = Object.entries(FILTERS).map(([key, { text }]) => [key, text]);
  const only = choice("Show", [["", "all spans"], ...filters], visit.query.only ?? "", (only) => narrow({ only }));
  return h(
    "div",
    { class: "trace" },
    trace.damagedLines > 0 &&
      notice(`This trace is damaged: ${count(trace.damagedLines, "line")} cannot be read.`, "bad"),
    graph.element,
    h(
      "div",
      { class: "trace-panes" },
      h("div", { class: "card spans" }, h("div", { class: "toolbar" }, search, only), tree.element),
      detail,
    ),
  );
}

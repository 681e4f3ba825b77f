// The graph, the tree of spans and the chosen span's details, kept in step.

import { choice, fill, h, notice, searchBox } from "report/dom.js";
import { count } from "report/format.js";
import { GraphPanel } from "./graph_panel.js";
import { spanDetail, spanFigures } from "./span_detail.js";
import { FILTERS, SpanTree } from "./span_tree.js";

const TYPING_PAUSE_MS = 200;

const newsOf = (span) => [span.end, span.retries].join();

export default async function traceTab(run, visit) {
  const trace = await run.trace();
  const detail = h("aside", { class: "card span-detail", "aria-label": "The chosen span", tabindex: 0 });
  const tree = new SpanTree(trace, choose);
  const graph = new GraphPanel(trace, choose);
  let selected, shownNews, typing;
  let saying = new Set();

  async function show(span) {
    const again = span === selected;
    [selected, shownNews] = [span, newsOf(span)];
    tree.select(span);
    graph.show(span);
    const content = await spanDetail(span, trace, choose);
    if (span !== selected) return;
    const focused = detail.contains(document.activeElement) && document.activeElement.ariaLabel;
    const place = again ? detail.scrollTop : 0;
    fill(detail, content).scrollTop = place;
    if (focused) (detail.querySelector(`[aria-label="${CSS.escape(focused)}"]:enabled`) ?? detail).focus();
  }

  function choose(span) {
    visit.remember({ span: span.id });
    show(span);
  }

  function narrow(changes) {
    visit.remember(changes);
    if ("q" in changes) {
      saying = new Set();
      clearTimeout(typing);
      typing = setTimeout(searchCalls, TYPING_PAUSE_MS);
    }
    tree.narrow(visit.query, saying);
    tree.list.reveal();
  }

  async function searchCalls() {
    const { q } = visit.query;
    if (!q?.trim()) return;
    const found = await run.source.callsSaying(q).catch(() => []); // the rest of the page reports the fault
    if (q !== visit.query.q) return;
    saying = new Set(found);
    tree.narrow(visit.query, saying);
  }

  function refresh() {
    tree.narrow(visit.query, saying);
    const asked = trace.spans.get(Number(visit.query.span));
    const first = asked?.total ? asked : (trace.ordered.find((span) => span.kind === "graph") ?? trace.roots[0]);
    if (!selected && first) show(first);
    else if (selected && newsOf(selected) !== shownNews) show(selected);
    else if (selected) {
      graph.show(selected);
      if (selected.end == null) detail.querySelector(".figures")?.replaceWith(spanFigures(selected, trace));
    }
    return searchCalls();
  }

  refresh();
  run.onGrowth = refresh;
  if (!selected)
    fill(detail, h("p", { class: "muted" }, trace.live ? "No span has begun yet." : "This run has no spans."));
  const search = searchBox("Find spans, prompts or replies", visit.query.q, (q) => narrow({ q }));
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

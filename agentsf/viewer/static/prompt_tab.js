// Each search for a better prompt, read from the trace, so that one still running or cut off shows too.

import { choice, fill, h, notice } from "report/dom.js";
import { learning } from "report/learning.js";
import { placeOf } from "./graph_panel.js";
import { runAddress } from "./router.js";
import { lineage } from "./trace.js";

const MOST_GRAPHS = 200;

export default async function promptTab(run, visit) {
  const element = h("div", {});
  let drawn;

  function show(searches) {
    if (!searches.length)
      return fill(
        element,
        notice(`No prompt ${run.facts.status === "running" ? "has been refined yet" : "was refined in this run"}.`),
      );
    const chosen = searches.find(({ key }) => key === visit.query.search) ?? searches[0];
    const choose = (search) => {
      visit.remember({ search, round: null });
      show(searches).querySelector("select").focus();
    };
    const toolbar = h(
      "div",
      { class: "toolbar" },
      choice(
        "Search",
        searches.map(({ key, name }) => [key, name]),
        chosen.key,
        choose,
      ),
      h("a", { href: runAddress(run.source.id, "trace", { span: chosen.graph.id }) }, "Its calls in the trace"),
    );
    return fill(
      element,
      toolbar,
      learning(chosen, { round: visit.query.round, remember: (round) => visit.remember({ round }) }),
    );
  }

  async function refresh(trace) {
    const graphs = trace.ordered.filter(
      (span) => span.kind === "graph" && span.children.some(({ name }) => name === "judge"),
    );
    const searches = (
      await Promise.all(graphs.slice(0, MOST_GRAPHS).map((graph) => searchesOf(graph, run.source)))
    ).flat();
    const drawing = searches.map(({ rounds, stop }) => [rounds.length, stop]).join(";");
    if (drawing !== drawn) show(searches);
    drawn = drawing;
  }

  await refresh(await run.trace());
  run.onGrowth = refresh;
  return element;
}

async function searchesOf(graph, source) {
  const latest = graph.outputs ?? graph.children.findLast((span) => span.name === "judge" && span.outputs)?.outputs;
  const job = graph.above && (await source.payload(lineage(graph).at(-1).inputs));
  const searches = (await source.payload(latest))?.searches ?? [];
  const place = (job?.dataset ? `${job.dataset} › ` : "") + placeOf(graph) + (job?.seed ? ` (seed ${job.seed})` : "");
  return searches
    .map((search, index) => ({
      ...search,
      graph,
      key: `${graph.id}.${index}`,
      name: searches.length > 1 ? `${place}, window ${index + 1}` : place,
    }))
    .filter(({ rounds }) => rounds.length);
}

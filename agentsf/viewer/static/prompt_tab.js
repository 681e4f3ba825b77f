// Each search for a better prompt, read from the trace, so that one still running or cut off shows too.

import { choice, fill, h, notice } from "report/dom.js";
import { whole } from "report/format.js";
import { learning } from "report/learning.js";
import { stopWords } from "./api.js";
import { placeOf } from "./graph_panel.js";
import { runAddress } from "./router.js";
import { savedPrompt } from "./saved_prompt.js";

const MOST_GRAPHS = 200;
const NOUNS = { listing: "question", rules: "rule" }; // by a graph's name: what its lessons are

export default async function promptTab(run, visit) {
  const [element, saved] = [h("div", {}), h("div", {})];
  const stops = await stopWords();
  let drawn, live;

  function ending({ stop }) {
    if (stop) return notice(`The search stopped: ${stops.get(stop) ?? stop}.`);
    return notice(`The search ${live ? "is still running" : "was cut off"}, so no prompt has been kept.`, "warn");
  }

  function show(searches, unlisted) {
    if (!searches.length)
      return fill(element, notice(`No prompt ${live ? "has been refined yet" : "was refined in this run"}.`));
    const chosen = searches.find(({ key }) => key === visit.query.search) ?? searches[0];
    const choose = (search) => {
      visit.remember({ search, round: null });
      show(searches, unlisted).querySelector("select").focus();
    };
    const options = searches.map(({ key, name }, index) => [key, `${index + 1}. ${name}`]);
    const toolbar = h(
      "div",
      { class: "toolbar" },
      choice("Search", options, chosen.key, choose),
      h("a", { href: runAddress(run.source.id, "trace", { span: chosen.graph.id }) }, "Its calls in the trace"),
    );
    const remember = (round) => visit.remember({ round });
    const view = { round: visit.query.round, remember, noun: NOUNS[chosen.graph.name] };
    return fill(
      element,
      toolbar,
      unlisted > 0 && notice(`At least ${whole(unlisted)} more are not listed. The trace has their calls.`),
      ending(chosen),
      learning({ ...chosen, kept: chosen.stop ? chosen.kept : null }, view),
    );
  }

  async function refresh(trace) {
    live = trace.live;
    const graphs = trace.ordered.filter(
      (span) => span.kind === "graph" && span.children.some(({ name }) => name === "judge"),
    );
    const read = await Promise.all(graphs.slice(0, MOST_GRAPHS).map((graph) => searchesOf(graph, trace)));
    const searches = read.flatMap(({ listed }) => listed);
    const unlisted = read.reduce((sum, one) => sum + one.unlisted, graphs.length - read.length);
    const drawing = searches.map(({ rounds, stop }) => [rounds.length, stop]).join(";") + live;
    if (drawing !== drawn) show(searches, unlisted);
    fill(saved, savedPrompt(run.facts));
    drawn = drawing;
  }

  await refresh(await run.trace());
  run.onGrowth = refresh;
  return [element, saved];
}

async function searchesOf(graph, trace) {
  const latest = graph.outputs ?? graph.children.findLast((span) => span.name === "judge" && span.outputs)?.outputs;
  const [place, inputs, state] = await Promise.all([
    placeOf(graph, trace),
    trace.kept(graph.inputs),
    trace.source.payload(latest),
  ]);
  const { searches = [], search_count: total = searches.length } = state ?? {};
  const about = (index) => {
    const window = inputs?.windows?.windows?.[index];
    return total < 2 ? "" : window ? `, ${window.series}, row ${whole(window.origin)}` : `, window ${index + 1}`;
  };
  const listed = searches
    .map((search, index) => ({ ...search, graph, key: `${graph.id}.${index}`, name: place + about(index) }))
    .filter(({ rounds }) => rounds.length);
  return { listed, unlisted: total - searches.length };
}

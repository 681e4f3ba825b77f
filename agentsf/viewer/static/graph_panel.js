// Shows the graph that the chosen span lies in, and why its loop stopped.

import { choice, fill, h, notice } from "report/dom.js";
import { whole } from "report/format.js";
import { stopWords } from "./api.js";
import { graphDiagram } from "./graph_diagram.js";
import { lineage } from "./trace.js";

const MOST_LISTED = 300;

/** Where a graph ran: "hybrid on co2, horizon 8, seed 0 › fit › ragpot". */
export async function placeOf(graph, trace) {
  const [root, ...inner] = lineage(graph).reverse();
  const { dataset, horizons, seed } = (root.kind === "method" && (await trace.kept(root.inputs))) || {};
  const job = [
    root.name + (dataset ? ` on ${dataset}` : ""),
    horizons?.length > 0 && `horizon ${Math.max(...horizons)}`,
    seed != null && `seed ${seed}`,
  ];
  return [job.filter(Boolean).join(", "), ...inner.map((span) => span.name)].join(" › ");
}

export class GraphPanel {
  element = h("figure", { class: "card graph", hidden: true });
  #drawn = "";

  constructor(trace, onSelect) {
    Object.assign(this, { trace, onSelect });
  }

  async show(span) {
    const graphs = this.trace.ordered.filter((one) => one.kind === "graph");
    const around = lineage(span);
    const graph =
      around.find((one) => one.kind === "graph") ??
      graphs.find((one) => lineage(one).includes(span)) ??
      this.graph ??
      graphs[0];
    const current = around.find((one) => one.above === graph);
    const drawing =
      graph && [graph.id, current?.id, graph.end, graph.children.length, graphs.length, this.trace.live].join();
    if (!graph || drawing === this.#drawn) return;
    [this.graph, this.#drawn, this.element.hidden] = [graph, drawing, false];
    let content;
    try {
      const sides = [graph.inputs, graph.outputs].map((place) => this.trace.kept(place));
      const [stops, chooser, inputs, outputs] = await Promise.all([
        stopWords(),
        this.#chooser(graphs, graph),
        ...sides,
      ]);
      // Every reason to stop shares one edge, which LangGraph labels with just one of them.
      const stopLabel = (label, times) => (stops.has(label) ? (times && outputs?.stop) || "stop" : label);
      const diagram = graphDiagram(inputs.graph, graph, { current, edgeLabel: stopLabel, onSelect: this.onSelect });
      content = [
        h("figcaption", {}, chooser, this.#ending(graph, outputs?.stop, stops)),
        h("div", { class: "scrolls" }, diagram),
      ];
    } catch (error) {
      content = notice(`The graph cannot be drawn. ${error.message}`, "bad");
    }
    if (drawing === this.#drawn) this.#replace(content);
  }

  #replace(content) {
    const focused = this.element.contains(document.activeElement) && document.activeElement;
    const scrolled = this.element.querySelector(".scrolls")?.scrollLeft ?? 0;
    fill(this.element, content).querySelector(".scrolls")?.scrollTo(scrolled, 0);
    const node = focused?.dataset?.node;
    if (focused) this.element.querySelector(node ? `[data-node="${CSS.escape(node)}"]` : "select")?.focus();
  }

  async #chooser(graphs, graph) {
    const options = graphs
      .map((one, index) => [one, index])
      .filter(([one, index]) => index < MOST_LISTED || one === graph);
    const named = await Promise.all(
      options.map(async ([one, index]) => [one.id, `${index + 1}. ${await placeOf(one, this.trace)}`]),
    );
    const label = named.length < graphs.length ? `Graph (${whole(named.length)} of ${whole(graphs.length)})` : "Graph";
    return choice(label, named, graph.id, (id) => this.onSelect(this.trace.spans.get(Number(id))));
  }

  #ending(graph, stop, stops) {
    const say = (tone, word, text) =>
      h("span", { class: "ending muted" }, h("span", { class: `badge ${tone}` }, word), " ", text);
    if (graph.error) return say("bad", "failed", graph.error);
    if (graph.stopped) return say("warn", "stopped", "");
    if (graph.end == null) return this.trace.live ? say("live", "running", "") : say("warn", "cut off", "");
    return stop ? say("", "loop stopped", stops.get(stop) ?? stop) : say("good", "finished", "");
  }
}

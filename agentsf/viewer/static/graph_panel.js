// Shows the graph that the chosen span lies in, and why its loop stopped.

import { choice, fill, h, notice } from "report/dom.js";
import { stopText } from "report/learning.js";
import { graphDiagram } from "./graph_diagram.js";
import { lineage } from "./trace.js";

const MOST_LISTED = 300;

/** Where a graph ran: "hybrid › fit › ragpot". */
export const placeOf = (graph) =>
  lineage(graph)
    .reverse()
    .map((span) => span.name)
    .join(" › ");

export class GraphPanel {
  element = h("figure", { class: "card graph", hidden: true });
  #payloads = new Map();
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
    const drawing = graph && [graph.id, current?.id, graph.end, graph.children.length, graphs.length].join();
    if (!graph || drawing === this.#drawn) return;
    [this.graph, this.#drawn, this.element.hidden] = [graph, drawing, false];
    let content;
    try {
      const [inputs, outputs] = await Promise.all([graph.inputs, graph.outputs].map((place) => this.#payload(place)));
      const diagram = graphDiagram(inputs.graph, graph, { current, stop: outputs?.stop, onSelect: this.onSelect });
      content = [
        h("figcaption", {}, this.#chooser(graphs, graph), this.#ending(graph, outputs)),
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

  #payload(place) {
    if (!this.#payloads.has(place?.[0])) this.#payloads.set(place?.[0], this.trace.source.payload(place));
    return this.#payloads.get(place?.[0]);
  }

  #chooser(graphs, graph) {
    const options = graphs
      .map((one, index) => [one, index])
      .filter(([one, index]) => index < MOST_LISTED || one === graph);
    const named = options.map(([one, index]) => [one.id, `${index + 1}. ${placeOf(one)}`]);
    return choice("Graph", named, graph.id, (id) => this.onSelect(this.trace.spans.get(Number(id))));
  }

  #ending(graph, outputs) {
    const say = (tone, word, text) =>
      h("span", { class: "ending muted" }, h("span", { class: `badge ${tone}` }, word), " ", text);
    if (graph.error) return say("bad", "failed", graph.error);
    if (graph.end == null) return this.trace.live ? say("live", "running", "") : say("warn", "cut off", "");
    return outputs?.stop ? say("good", "loop stopped", stopText(outputs.stop)) : say("good", "finished", "");
  }
}

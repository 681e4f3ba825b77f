// Draws a graph, with the path that one run of it took.

import { svg } from "report/dom.js";
import { count, whole } from "report/format.js";
import { NODE_HEIGHT, layOut } from "./graph_layout.js";
import { END, START, pathTaken } from "./graph_path.js";

const CHARACTER_WIDTH = 7.3;
const SMALLEST_SCALE = 0.72; // below it the labels cannot be read, so the diagram scrolls

const isEnd = (name) => name === START || name === END;
const labelOf = (name) => (isEnd(name) ? name.replaceAll("_", "") : name);

/** `current` is the span of the node to mark. Choosing a node again moves on to its next visit. */
export function graphDiagram(all, graph, { current, edgeLabel, onSelect }) {
  const shape = withoutIdleTools(all, graph);
  const { boxes, routes, width, height } = layOut(
    shape,
    (name) => CHARACTER_WIDTH * labelOf(name).length + (isEnd(name) ? 16 : 28),
  );
  const { visits, taken, finished } = pathTaken(shape, graph);
  const nodes = [...boxes].map(([name, box]) => {
    if (isEnd(name)) return nodeShape(name, box, { class: `node end ${name === START || finished ? "taken" : ""}` });
    return visitedNode(name, box, visits.get(name) ?? [], current, onSelect);
  });
  const edges = routes.map(({ edge, points }) =>
    edgeShape(edge, points, taken.get(edge), edgeLabel(edge.label, taken.get(edge))),
  );
  const size = {
    viewBox: `0 0 ${width} ${height}`,
    style: `max-width: ${width}px; min-width: ${SMALLEST_SCALE * width}px`,
  };
  return svg(
    "svg",
    { class: "diagram", role: "group", "aria-label": `The ${graph.name} graph`, ...size },
    edges,
    nodes,
  );
}

/** Nodes with the same neighbours stand one above another, so only those of them that ran are drawn. */
function withoutIdleTools({ nodes, edges }, graph) {
  const ran = new Set(graph.children.map((span) => span.name));
  const ends = (name, near, far) => edges.filter((edge) => edge[near] === name).map((edge) => edge[far]);
  const alike = Map.groupBy(nodes, (name) => `${ends(name, "target", "source")}>${ends(name, "source", "target")}`);
  const idle = new Set(
    [...alike.values()].flatMap((own) => (own.length > 1 ? own : [])).filter((one) => !ran.has(one)),
  );
  return {
    nodes: nodes.filter((name) => !idle.has(name)),
    edges: edges.filter(({ source, target }) => !idle.has(source) && !idle.has(target)),
  };
}

function visitedNode(name, box, spans, current, onSelect) {
  if (!spans.length) return nodeShape(name, box, { class: "node" });
  const open = () => onSelect(spans[(spans.indexOf(current) + 1) % spans.length]);
  const states = [
    spans.includes(current) && "current",
    spans.some((span) => span.error) && "failed",
    spans.at(-1).end == null && "open",
  ];
  const attributes = {
    class: ["node taken", ...states.filter(Boolean)].join(" "),
    role: "button",
    tabindex: 0,
    "data-node": name,
    "aria-label": `${name}, ${count(spans.length, "visit")}`,
    onclick: open,
    onkeydown: (event) => ["Enter", " "].includes(event.key) && (event.preventDefault(), open()),
  };
  const times =
    spans.length > 1 &&
    svg("text", { class: "times", x: box.width / 2 - 4, y: -NODE_HEIGHT / 2 - 4 }, `×${whole(spans.length)}`);
  return nodeShape(name, box, attributes, times);
}

function nodeShape(name, { x, y, width, height }, attributes, ...more) {
  const frame = svg("rect", { x: -width / 2, y: -height / 2, width, height, rx: isEnd(name) ? height / 2 : 7 });
  return svg(
    "g",
    { transform: `translate(${x} ${y})`, ...attributes },
    frame,
    svg("text", { dy: "0.35em" }, labelOf(name)),
    more,
  );
}

function edgeShape(edge, points, times, label) {
  const curves = points.slice(1).map(({ x, y }, step) => {
    const middle = (points[step].x + x) / 2;
    return `C${middle} ${points[step].y} ${middle} ${y} ${x} ${y}`;
  });
  const [before, tip] = points.slice(-2);
  const back = tip.x > before.x ? -7 : 7;
  const [from, to] = points.length > 2 ? points.slice(1, 3) : points;
  return svg(
    "g",
    {
      class: `edge ${times ? "taken" : ""} ${edge.conditional ? "conditional" : ""}`,
      "data-edge": `${edge.source}>${edge.target}`,
    },
    svg("title", {}, `${labelOf(edge.source)} to ${labelOf(edge.target)}: taken ${count(times ?? 0, "time")}`),
    svg("path", { d: `M${points[0].x} ${points[0].y}${curves.join("")}` }),
    svg("polygon", { points: `${tip.x},${tip.y} ${tip.x + back},${tip.y - 3.5} ${tip.x + back},${tip.y + 3.5}` }),
    label && svg("text", { x: (from.x + to.x) / 2, y: (from.y + to.y) / 2, dy: "0.3em" }, label),
  );
}

// Works out which nodes and edges one run of a graph took, from the spans of its nodes.

export const [START, END] = ["__start__", "__end__"];

/** `visits` holds each node's spans in order, and `taken` how often each edge was followed. */
export function pathTaken({ nodes, edges }, graph) {
  const steps = graph.children.filter((span) => nodes.includes(span.name));
  const visits = Map.groupBy(steps, (span) => span.name);
  const finished = graph.end != null && !graph.error && !graph.stopped;
  const taken = new Map();
  const leaving = Map.groupBy(edges, (edge) => edge.source);
  const leadsTo = (source, target) => leaving.get(source)?.some((edge) => edge.target === target);

  [{ name: START, end: graph.start }, ...steps].forEach((step, place) => {
    if (step.end == null || step.error || step.stopped) return;
    // The nodes that began next. Several did if the graph fanned out, unless one of them led to another.
    const next = new Set();
    for (let later = place; later < steps.length; later++) {
      const { name, start } = steps[later];
      if (start < step.end) continue;
      if (!leadsTo(step.name, name) || [...next].some((other) => leadsTo(other, name))) break;
      next.add(name);
    }
    if (!next.size && finished) next.add(END);
    for (const edge of leaving.get(step.name) ?? []) {
      const followed = edge.conditional ? next.has(edge.target) : edge.target === END || visits.has(edge.target);
      if (followed) taken.set(edge, (taken.get(edge) ?? 0) + 1);
    }
  });
  return { visits, taken, finished };
}

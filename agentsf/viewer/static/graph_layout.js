// Lays a graph out from left to right, in columns. An edge that loops back is routed like one going forward.

export const NODE_HEIGHT = 32;
const [NARROW_GAP, WIDE_GAP] = [30, 84]; // between columns: for one plain edge, and for several
const ROW_GAP = 16;
const LANE_HEIGHT = 4; // of an edge that passes through a column
const MARGIN = 10;

/** Gives each node a box, and each edge the points that it runs through, from its source to its target. */
export function layOut({ nodes, edges }, widthOf) {
  const forward = withoutLoops(nodes, edges);
  const columnOf = columnNumbers(nodes, forward);
  const boxes = new Map(nodes.map((name) => [name, box(columnOf.get(name), widthOf(name), NODE_HEIGHT)]));
  const chains = forward.map(({ from, to }) => {
    const between = Math.max(columnOf.get(to) - columnOf.get(from) - 1, 0);
    const lanes = Array.from({ length: between }, (_, step) => box(columnOf.get(from) + 1 + step, 0, LANE_HEIGHT));
    return [boxes.get(from), ...lanes, boxes.get(to)];
  });
  for (const chain of chains) {
    for (let step = 1; step < chain.length; step++) {
      chain[step].before.push(chain[step - 1]);
      chain[step - 1].after.push(chain[step]);
    }
  }
  const all = [...new Set([...boxes.values(), ...chains.flat()])];
  const columns = [...Map.groupBy(all, (one) => one.column)].sort(([a], [b]) => a - b).map(([, column]) => column);
  untangle(columns);
  const size = place(columns);
  const routes = chains.map((chain, index) => {
    const points = route(chain, chains);
    return { edge: edges[index], points: forward[index].reversed ? points.reverse() : points };
  });
  return { boxes, routes, ...size };
}

const box = (column, width, height) => ({ column, width, height, before: [], after: [] });

function withoutLoops(nodes, edges) {
  const [onPath, done, reversed] = [new Set(), new Set(), new Set()];
  function visit(node) {
    if (done.has(node)) return;
    done.add(node);
    onPath.add(node);
    for (const edge of edges.filter(({ source }) => source === node)) {
      if (onPath.has(edge.target)) reversed.add(edge);
      else visit(edge.target);
    }
    onPath.delete(node);
  }
  nodes.forEach(visit);
  return edges.map((edge) =>
    reversed.has(edge)
      ? { from: edge.target, to: edge.source, reversed: true }
      : { from: edge.source, to: edge.target },
  );
}

/** The length of the longest path to each node. */
function columnNumbers(nodes, forward) {
  const columns = new Map();
  function columnOf(node) {
    const sources = forward.filter(({ from, to }) => to === node && from !== node);
    if (!columns.has(node)) columns.set(node, Math.max(0, ...sources.map(({ from }) => columnOf(from) + 1)));
    return columns.get(node);
  }
  nodes.forEach(columnOf);
  return columns;
}

/** Sorts each column by its neighbours, from several starting orders, and keeps the result with fewest crossings. */
function untangle(columns) {
  const number = () => columns.forEach((column) => column.forEach((one, row) => (one.row = row)));
  const middle = (boxes, fallback) =>
    boxes.length ? boxes.reduce((sum, one) => sum + one.row, 0) / boxes.length : fallback;
  let best = { crossings: Infinity };
  for (let attempt = 0, seed = 1; attempt < 40 && best.crossings > 0; attempt++) {
    for (const one of attempt ? columns.flat() : []) one.row = seed = (seed * 16807) % 2147483647;
    if (attempt) columns.forEach((column) => column.sort((a, b) => a.row - b.row));
    number();
    for (const [side, sweep] of [
      ["before", columns],
      ["after", columns.toReversed()],
      ["before", columns],
    ]) {
      for (const column of sweep) {
        column.sort((a, b) => middle(a[side], a.row) - middle(b[side], b.row));
        number();
      }
    }
    const crossings = countCrossings(columns);
    if (crossings < best.crossings) best = { crossings, orders: columns.map((column) => [...column]) };
  }
  best.orders.forEach((order, index) => (columns[index] = order));
}

function countCrossings(columns) {
  let crossings = 0;
  for (const column of columns) {
    const links = column.flatMap((one) => one.after.map((next) => [one.row, next.row]));
    for (const [a, b] of links) crossings += links.filter(([c, d]) => a < c && b > d).length;
  }
  return crossings;
}

/** Pulls each box toward its neighbours, while those of a column keep their order and stay apart. */
function place(columns) {
  let x = MARGIN;
  for (const column of columns) {
    const width = Math.max(...column.map((one) => one.width));
    for (const one of column) Object.assign(one, { x: x + width / 2, width: one.width || width, y: 0 });
    const links = column.flatMap((one) => one.after).length;
    x += width + (links > 1 ? WIDE_GAP : links ? NARROW_GAP : MARGIN);
  }
  for (let pass = 0; pass < 30; pass++) {
    for (const column of columns) {
      const wanted = column.map(
        ({ before, after, y }) =>
          [...before, ...after].reduce((sum, one) => sum + one.y, y) / (before.length + after.length + 1),
      );
      column.forEach((one, row) => {
        const above = column[row - 1];
        one.y = above ? Math.max(wanted[row], above.y + (above.height + one.height) / 2 + ROW_GAP) : wanted[row];
      });
      const drift = column.reduce((sum, one, row) => sum + one.y - wanted[row], 0) / column.length;
      column.forEach((one) => (one.y -= drift));
    }
  }
  const all = columns.flat();
  const top = Math.min(...all.map((one) => one.y - one.height / 2)) - 2 * MARGIN;
  all.forEach((one) => (one.y -= top));
  return { width: x, height: Math.max(...all.map((one) => one.y + one.height / 2)) + MARGIN };
}

function route(chain, chains) {
  const [first, last] = [chain[0], chain.at(-1)];
  // Edges fan out along a node's side, in the order of the boxes that they lead to.
  const port = (node, end, next) => {
    const sharing = chains.filter((other) => other.at(end) === node).sort((a, b) => a.at(next).y - b.at(next).y);
    return node.y + (sharing.indexOf(chain) - (sharing.length - 1) / 2) * Math.min(8, 22 / sharing.length);
  };
  return [
    { x: first.x + first.width / 2, y: port(first, 0, 1) },
    ...chain.slice(1, -1).flatMap(({ x, y, width }) => [
      { x: x - width / 2, y },
      { x: x + width / 2, y },
    ]),
    { x: last.x - last.width / 2, y: port(last, -1, -2) },
  ];
}

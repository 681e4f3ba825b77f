// Reads one window out of a run's stored pages.

import { tickWriter } from "report/format.js";

export class Windows {
  #pages = new Map();

  /** `read(name)` gives the index, or the page of that name. */
  static async open(read) {
    return Object.assign(new Windows(), { read, sheets: await read("index") });
  }

  async get(sheetNumber, index) {
    const sheet = this.sheets[sheetNumber];
    const page = await this.#page(`${sheetNumber}-${Math.floor(index / sheet.page_size)}`);
    const row = index % sheet.page_size;
    const ticks = page.clocks[page.clock[row]];
    const past = ticks.length - sheet.horizon;
    const methods = Object.entries(page.methods).map(([name, method]) => ({
      name,
      point: method.point[row],
      intervals: Object.entries(method.intervals).map(([level, [lo, hi]]) => ({ level, lo: lo[row], hi: hi[row] })),
      quantiles: Object.entries(method.quantiles ?? {}).map(([percent, values]) => [percent, values[row]]),
      explained: (method.explained ?? []).map(([part, values]) => [part, values[row]]),
      notes: method.notes ?? "applied",
      ...partsAndEdits(method, row, past),
      fallback: method.fallback[row],
      score: sheet.scores[name][index],
    }));
    const events = (page.events[row] ?? []).map(([text, first, last, source]) => ({ text, first, last, source }));
    const [write, offsets] = [tickWriter(ticks, sheet.dated), page.offsets?.[page.clock[row]] ?? {}];
    return {
      sheet,
      series: sheet.series[index],
      origin: sheet.origin[index],
      ticks,
      time: (place) => write(ticks[place]) + (offsets[place] ?? ""),
      blocks: page.blocks ? blocksOf(page.blocks, row) : [],
      history: page.values[row].slice(0, past),
      truth: page.values[row].slice(past),
      events,
      methods,
    };
  }

  async #page(name) {
    if (!this.#pages.has(name)) this.#pages.set(name, await this.read(name));
    return this.#pages.get(name);
  }
}

/** The window's rows of the table that --sum-over made. */
function blocksOf({ row: rows, ...columns }, row) {
  const block = (at) => Object.fromEntries(Object.entries(columns).map(([name, cells]) => [name, cells[at]]));
  return rows.flatMap((own, at) => (own === row ? [block(at)] : []));
}

function partsAndEdits(method, row, past) {
  const parts = Object.entries(method.parts[row] ?? {});
  if (method.edits) {
    const placed = ([text, first, last, change, source]) => ({
      text,
      first: past + first,
      last: past + last,
      change,
      source,
    });
    const edits = (method.edits[row] ?? []).map(placed);
    const reviewed = edits.some(({ source }) => source === "review"); // or else the blend is the forecast
    return { parts: parts.filter(([name]) => reviewed || name !== "blend"), edits };
  }
  // A run of format 1 kept each event's effect on every step among the parts, under this prefix.
  const { true: effects = [], false: others = [] } = Object.groupBy(parts, ([name]) => name.startsWith("event: "));
  const edits = [];
  for (const [name, steps] of effects) {
    steps.forEach((change, step) => {
      if (!change) return;
      if (!steps[step - 1]) edits.push({ text: name.slice(7), first: past + step, change: 0 });
      Object.assign(edits.at(-1), { last: past + step, change: edits.at(-1).change + change });
    });
  }
  return { parts: others, edits };
}

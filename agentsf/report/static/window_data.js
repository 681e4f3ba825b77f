// Reads one window out of a run's stored pages.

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
      parts: Object.entries(method.parts[row] ?? {}),
      fallback: method.fallback[row],
      score: sheet.scores[name][index],
    }));
    return {
      sheet,
      series: sheet.series[index],
      origin: sheet.origin[index],
      ticks,
      history: page.values[row].slice(0, past),
      truth: page.values[row].slice(past),
      events: (page.events[row] ?? []).map(([text, first, last]) => ({ text, first, last })),
      methods,
    };
  }

  async #page(name) {
    if (!this.#pages.has(name)) this.#pages.set(name, await this.read(name));
    return this.#pages.get(name);
  }
}

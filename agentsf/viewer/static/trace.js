// A run's spans as a tree, with totals. A line that cannot be read is counted and passed over.

const STOPPED = /^(BudgetError|CancelledError|KeyboardInterrupt):/;

export class Trace {
  spans = new Map();
  roots = [];
  ordered = []; // as the tree shows them
  damagedLines = 0;
  #bytes = 0;
  #payloads = new Map();
  #reading = Promise.resolve();

  constructor(source) {
    this.source = source;
  }

  /** Reads what was written since the last call. Calls wait their turn, so that no line is read twice. */
  catchUp(live) {
    this.#reading = this.#reading.catch(() => {}).then(() => this.#read(live));
    return this.#reading;
  }

  /** A payload that is asked for often. It is shared, so it must not be changed. */
  kept(place) {
    if (!this.#payloads.has(place?.[0])) this.#payloads.set(place?.[0], this.source.payload(place));
    return this.#payloads.get(place?.[0]);
  }

  /** When a span ended. One that never did lasts until now, or until the trace stops. */
  endOf(span) {
    return span.end ?? this.end;
  }

  async #read(live) {
    const bytes = await this.source.spanBytes(this.#bytes);
    this.#bytes += bytes.byteLength;
    for (const line of parseLines(new TextDecoder().decode(bytes))) this.#take(line);
    if (bytes.byteLength) this.#link();
    this.live = live;
    this.end = live ? Math.max(this.lastHeard, Date.now() / 1000) : this.lastHeard;
  }

  #take(span) {
    if (typeof span?.id !== "number" || typeof span.name !== "string" || typeof span.start !== "number") {
      this.damagedLines++;
      return;
    }
    // Being told to stop is no fault of the span's. A call that was answered by then has lost nothing.
    if (STOPPED.test(span.error ?? "")) Object.assign(span, { error: null, stopped: !span.outputs });
    const known = this.spans.get(span.id);
    // A span's last line says all but where its inputs are. A span that the page already holds must stay that object.
    if (known?.children) Object.assign(known, span);
    else this.spans.set(span.id, known ? Object.assign(span, { inputs: known.inputs }) : span);
    this.start = Math.min(this.start ?? Infinity, span.start);
    this.lastHeard = Math.max(this.lastHeard ?? 0, span.end ?? span.start);
  }

  #link() {
    [this.roots, this.ordered] = [[], []];
    for (const span of this.spans.values()) span.children = [];
    for (const span of this.spans.values()) (this.spans.get(span.parent)?.children ?? this.roots).push(span);
    this.total = this.#walk(this.roots, null, emptyTotal());
  }

  #walk(spans, above, total) {
    if (spans.length > 1) spans.sort((a, b) => a.start - b.start);
    for (const span of spans) {
      span.above = above;
      span.depth = above ? above.depth + 1 : 0;
      this.ordered.push(span);
      span.total = this.#walk(span.children, span, ownTotal(span));
      addTo(total, span.total);
    }
    return total;
  }
}

/** All at once, which is quickest, unless a line is damaged. That line then gives null. */
function parseLines(text) {
  const parse = (json) => {
    try {
      return JSON.parse(json);
    } catch {
      return null;
    }
  };
  const lines = text.trimEnd();
  return parse(`[${lines.replaceAll("\n", ",")}]`) ?? lines.split("\n").map(parse);
}

/** The span and those that it lies in, innermost first. */
export function lineage(span) {
  const spans = [];
  for (let one = span; one; one = one.above) spans.push(one);
  return spans;
}

const emptyTotal = () => ({
  calls: 0, // answered, by the model or by the cache
  unanswered: 0, // and ended
  waiting: 0,
  lost: 0, // attempts whose reply never came
  lostCost: 0,
  cached: 0,
  tokensIn: 0,
  tokensOut: 0,
  cost: 0,
  unpriced: 0,
  retries: 0,
  errors: 0,
});

function ownTotal(span) {
  const total = emptyTotal();
  total.errors = span.error ? 1 : 0;
  if (span.kind !== "llm") return total;
  total.calls = span.outputs ? 1 : 0;
  total[span.end == null ? "waiting" : "unanswered"] = 1 - total.calls;
  total.lost = span.lost_calls ?? 0;
  total.lostCost = span.lost_cost_usd ?? 0;
  total.cached = span.cached ? 1 : 0;
  total.tokensIn = span.tokens_in ?? 0;
  total.tokensOut = span.tokens_out ?? 0;
  total.cost = span.cost_usd ?? 0;
  total.unpriced = span.outputs && span.cost_usd == null ? 1 : 0;
  total.retries = span.retries ?? 0;
  return total;
}

function addTo(total, more) {
  total.errors += more.errors;
  if (!more.calls && !more.unanswered && !more.waiting) return;
  total.unanswered += more.unanswered;
  total.waiting += more.waiting;
  total.lost += more.lost;
  total.lostCost += more.lostCost;
  total.calls += more.calls;
  total.cached += more.cached;
  total.tokensIn += more.tokensIn;
  total.tokensOut += more.tokensOut;
  total.cost += more.cost;
  total.unpriced += more.unpriced;
  total.retries += more.retries;
}

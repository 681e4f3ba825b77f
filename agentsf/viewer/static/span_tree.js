// The tree of spans, each with its bar on the run's timeline.

import { fill, h } from "report/dom.js";
import { costText, count, duration, whole } from "report/format.js";
import { LongList } from "report/long_list.js";
import { holdsAll, wordsOf } from "report/search.js";
import { lineage } from "./trace.js";

export const FILTERS = {
  llm: { text: "LLM calls", passes: (span) => span.kind === "llm" },
  retrieval: { text: "retrievals", passes: (span) => span.kind === "retrieval" },
  tool: { text: "tools", passes: (span) => span.kind === "tool" },
  errors: { text: "errors and retries", passes: (span) => span.error || span.retries },
  cached: { text: "cache hits", passes: (span) => span.cached },
};

export const kindBadge = (span) => h("span", { class: `badge kind ${span.kind}` }, span.kind);

export class SpanTree {
  #opened = new Map(); // spans that were opened or closed, against the default
  #found = null; // while a search or filter is on: its spans, and those that they lie in

  constructor(trace, onSelect) {
    Object.assign(this, { trace, onSelect });
    const onKey = (key) => this.#press(key);
    this.list = new LongList({ label: "Spans", role: "tree", row: (span) => this.#row(span), onSelect, onKey });
    this.scale = h("div", { class: "list-head" });
    this.element = h("div", { class: "span-tree" }, this.scale, this.list.element);
  }

  /** `saying` holds the ids of the calls whose prompt or reply matches `q`. */
  narrow({ q, only }, saying) {
    const wanted = wordsOf(q);
    const passes = Object.hasOwn(FILTERS, only) ? FILTERS[only].passes : null;
    this.#found = wanted.length || passes ? new Set() : null;
    for (const span of this.#found ? this.trace.ordered : []) {
      const text = `${span.name} ${span.model ?? ""} ${span.error ?? ""} ${span.faults ?? ""} ${span.window?.[0] ?? ""}`;
      if ((passes && !passes(span)) || !(saying.has(span.id) || holdsAll(text, wanted))) continue;
      for (let one = span; one && !this.#found.has(one); one = one.above) this.#found.add(one);
    }
    this.#draw();
  }

  select(span) {
    for (const outer of lineage(span.above)) if (!this.#isOpen(outer)) this.#opened.set(outer, true);
    this.#draw(span);
    this.list.reveal();
  }

  #isOpen(span) {
    return this.#opened.get(span) ?? (this.#found !== null || span.above?.kind !== "graph");
  }

  #toggle(span) {
    this.#opened.set(span, !this.#isOpen(span));
    this.#draw();
  }

  #draw(selected) {
    const rows = [];
    const add = (span) => {
      if (this.#found && !this.#found.has(span)) return;
      rows.push(span);
      if (span.children.length && this.#isOpen(span)) span.children.forEach(add);
    };
    this.trace.roots.forEach(add);
    const ends = [h("span", {}, "0"), h("span", {}, rows.length ? duration(this.trace.end - this.trace.start) : "")];
    fill(
      this.scale,
      h("span", {}, this.#found && !rows.length ? "No span matches" : totalsText(this.trace)),
      h("span", { class: "track" }, ends),
    );
    this.list.show(rows, selected);
  }

  #row(span) {
    const { start, end } = this.trace;
    const share = (seconds) => `${(100 * seconds) / (end - start || 1)}%`;
    const seconds = this.trace.endOf(span) - span.start;
    const { tokensIn, tokensOut, errors } = span.total;
    const branches = span.children.length > 0;
    const twist = branches ? { class: "twist", onmousedown: () => this.#toggle(span) } : { class: "twist leaf" };
    const name = h(
      "span",
      { class: "name", style: `padding-left: ${14 * span.depth}px` },
      h("span", twist),
      kindBadge(span),
      h("span", { class: "label" }, span.name),
      span.cached && h("span", { class: "badge" }, "cached"),
      span.stopped && h("span", { class: "badge" }, "stopped"),
      span.retries > 0 && h("span", { class: "badge warn" }, "retried"),
      errors > 0 &&
        h("span", { class: `badge ${span.error ? "bad" : "warn"}` }, span.error ? "error" : `${whole(errors)} failed`),
      span.end == null &&
        h("span", { class: `badge ${this.trace.live ? "live" : "warn"}` }, this.trace.live ? "running" : "cut off"),
    );
    const bar = h("i", {
      class: `kind ${span.kind}`,
      style: `left: ${share(span.start - start)}; width: ${share(seconds)}`,
    });
    return h(
      "div",
      { role: "treeitem", "aria-level": span.depth + 1, "aria-expanded": branches && `${this.#isOpen(span)}` },
      name,
      tokensIn + tokensOut > 0 && h("span", { class: "muted tokens" }, `${whole(tokensIn + tokensOut)} tok`),
      h("span", { class: "number muted" }, duration(seconds)),
      h("span", { class: "track" }, bar),
    );
  }

  #press(key) {
    const span = this.list.selected;
    if (!span || !["ArrowLeft", "ArrowRight", "Enter", " "].includes(key)) return false;
    const [branches, open] = [span.children.length > 0, this.#isOpen(span)];
    if (key === "ArrowLeft" && !(branches && open)) span.above && this.onSelect(span.above);
    else if (key === "ArrowRight" && open) branches && this.onSelect(span.children[0]);
    else if (branches) this.#toggle(span);
    return true;
  }
}

function totalsText({ spans, total, live }) {
  const llm =
    total?.calls + total?.lost + total?.waiting
      ? [
          count(total.calls - total.cached, "LLM call"),
          total.cached > 0 && `${whole(total.cached)} cached`,
          total.lost > 0 && `${whole(total.lost)} lost`,
          total.waiting > 0 && `${whole(total.waiting)} ${live ? "in flight" : "cut off"}`,
          `${whole(total.tokensIn + total.tokensOut)} tokens`,
          total.unpriced ? "cost unknown" : costText(total.cost, total.lostCost),
        ]
      : [];
  return [count(spans.size, "span"), ...llm].filter(Boolean).join(" · ");
}

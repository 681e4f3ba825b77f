// A list that draws only the rows in sight, so its length does not matter. Arrow keys move its selection.

import { fill, h } from "report/dom.js";

const ROW = 28; // pixels, as .long-list .row has it
const SPARE = 6;
let lists = 0;

export class LongList {
  items = [];
  selected;

  /** `row(item)` gives an element. `onKey(key)` may handle a key, and then returns true. */
  constructor({ label, role, row, onSelect, onKey = () => false }) {
    Object.assign(this, { row, onSelect, onKey, id: `list-${++lists}` });
    this.rows = h("div", { role: "presentation" });
    const listeners = { onscroll: () => this.draw(), onkeydown: (event) => this.#press(event) };
    this.element = h("div", { class: "long-list", role, tabindex: 0, "aria-label": label, ...listeners }, this.rows);
    new ResizeObserver(() => this.reveal()).observe(this.element);
  }

  show(items, selected = this.selected) {
    Object.assign(this, { items, selected });
    this.rows.style.height = `${ROW * items.length}px`;
    this.draw();
  }

  reveal() {
    const top = ROW * Math.max(this.items.indexOf(this.selected), 0);
    const { scrollTop, clientHeight } = this.element;
    if (top < scrollTop - ROW || top > scrollTop + clientHeight) this.element.scrollTop = top - clientHeight / 3;
    else this.element.scrollTop = Math.min(top, Math.max(scrollTop, top + ROW - clientHeight));
    this.draw();
  }

  draw() {
    const first = Math.max(Math.floor(this.element.scrollTop / ROW) - SPARE, 0);
    const last = first + Math.ceil(this.element.clientHeight / ROW) + 2 * SPARE;
    this.element.removeAttribute("aria-activedescendant");
    fill(
      this.rows,
      this.items.slice(first, last).map((item, index) => this.#placed(item, first + index)),
    );
  }

  #placed(item, index) {
    const row = this.row(item);
    row.id = `${this.id}-${index}`;
    row.classList.add("row");
    row.style.top = `${ROW * index}px`;
    row.setAttribute("aria-selected", item === this.selected);
    // Not on click: a running job may redraw the row between the press and the release.
    row.addEventListener("mousedown", (event) => {
      event.preventDefault();
      this.element.focus({ preventScroll: true });
      if (event.button === 0) this.#choose(item);
    });
    if (item === this.selected) this.element.setAttribute("aria-activedescendant", row.id);
    return row;
  }

  #choose(item) {
    this.selected = item;
    this.reveal();
    this.onSelect(item);
  }

  #press(event) {
    if (event.altKey || event.ctrlKey || event.metaKey || !this.items.length) return;
    const page = Math.floor(this.element.clientHeight / ROW);
    const moves = { ArrowUp: -1, ArrowDown: 1, PageUp: -page, PageDown: page, Home: -Infinity, End: Infinity };
    if (event.key in moves) {
      const index = this.items.indexOf(this.selected) + moves[event.key];
      this.#choose(this.items[Math.min(Math.max(index, 0), this.items.length - 1)]);
    } else if (!this.onKey(event.key)) return;
    event.preventDefault();
  }
}

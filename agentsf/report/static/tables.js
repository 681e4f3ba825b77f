// Tables. The first column names the row, and the others hold figures.

import { h } from "report/dom.js";

export function table({ title, header, rows, notes = [] }, kind = "") {
  const body = rows.map(([name, ...values]) => h("tr", {}, h("th", { scope: "row" }, name), values.map(cell)));
  const head = h(
    "thead",
    {},
    h(
      "tr",
      {},
      header.map((name) => h("th", { scope: "col" }, name)),
    ),
  );
  const drawn = h("table", { class: kind, "aria-label": title }, head, h("tbody", {}, body));
  return h(
    "figure",
    { class: "card" },
    title && h("figcaption", {}, title),
    h("div", { class: "scrolls" }, drawn),
    notes.map((note) => h("p", { class: "note" }, note)),
  );
}

/** The terminal draws a bar as a row of # signs. */
function cell(value) {
  if (/^#+$/.test(value)) return h("td", {}, h("div", { class: "bar", style: `width: ${8 * value.length}px` }));
  return h("td", {}, value === "winner" ? h("span", { class: "badge good" }, value) : value);
}

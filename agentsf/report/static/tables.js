// Tables. The first column names the row, and the others hold figures.

import { h, usersText } from "report/dom.js";

const MOST_COLUMNS_ON_A_PHONE = 4;

export function table({ title, header, rows, notes = [] }, kind = "") {
  const cells = (values) => values.map((value, place) => h("td", { "data-label": header[place + 1] }, cell(value)));
  const body = rows.map(([name, ...values]) => h("tr", {}, h("th", { scope: "row" }, usersText(name)), cells(values)));
  const classes = `${kind} ${header.length > MOST_COLUMNS_ON_A_PHONE ? "wide" : ""}`;
  const head = h(
    "thead",
    {},
    h(
      "tr",
      {},
      header.map((name) => h("th", { scope: "col" }, name)),
    ),
  );
  const drawn = h("table", { class: classes, "aria-label": title }, head, h("tbody", {}, body));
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
  if (/^#+ *$/.test(value)) return h("div", { class: "bar", style: `width: ${8 * value.trim().length}px` });
  return value === "winner" ? h("span", { class: "badge good" }, value) : value;
}

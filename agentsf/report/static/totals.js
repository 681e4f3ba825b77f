// Each series' expected total and its range, against a year before, split into its baseline and its events.

import { fill, h, searchBox, section, usersText } from "report/dom.js";
import { figure, percent, signed, whole } from "report/format.js";
import { bestMatches } from "report/search.js";
import { table } from "report/tables.js";

const FIRST_ROWS = 12;
const MORE_ROWS = 200;

export function totalSection(facts) {
  const found = facts.command === "forecast" && facts.findings?.find(({ kind }) => kind === "totals");
  const totals = [...(found?.groups ?? []), ...(found?.totals ?? [])];
  const compared = totals.some((one) => one.year_before != null);
  const withEvents = totals.some((one) => Object.keys(one.events).length);
  const columns = Object.entries({
    series: (one) => one.series,
    total: (one) => figure(one.total),
    [`${found?.level}% range`]: found?.level && ((one) => `${figure(one.low)} to ${figure(one.high)}`),
    "a year before": compared && ((one) => figure(one.year_before)),
    change: compared && ((one) => percent(one.year_before > 0 ? one.total / one.year_before - 1 : null)),
    baseline: withEvents && ((one) => figure(one.baseline)),
    events: withEvents && eventList,
  }).filter(([, cell]) => cell);
  const missing = (facts.datasets?.[0]?.series ?? 0) - totals.length;
  const notes = [
    missing > 0 && `This leaves out ${whole(missing)} series that got a simpler forecast.`,
    totals.some((one) => one.is_increase) && "For a running total, these figures are its increase.",
  ].filter(Boolean);
  const holder = h("div", { class: "stack totals" });

  function show(query, most) {
    const matches = bestMatches(totals, query, (one) => one.series);
    const rows = matches.slice(0, most).map((one) => columns.map(([, cell]) => cell(one)));
    const more = h(
      "button",
      { onclick: () => show(query, most + MORE_ROWS) },
      `Show more of ${whole(matches.length)} series`,
    );
    const shown =
      rows.length < totals.length ? [`This shows ${whole(rows.length)} of ${whole(totals.length)} series.`] : [];
    const header = columns.map(([name]) => name);
    return fill(holder, table({ header, rows, notes: [...shown, ...notes] }), matches.length > most && more);
  }

  const search =
    totals.length > FIRST_ROWS && searchBox("Find a series' total", "", (query) => show(query, FIRST_ROWS));
  return (
    totals.length > 0 &&
    section("Totals over the forecast", h("div", { class: "toolbar" }, search), show("", FIRST_ROWS))
  );
}

function eventList({ events }) {
  const effects = Object.entries(events).map(([text, effect], place) => [
    place > 0 && " · ",
    usersText(text),
    ` ${signed(effect)}`,
  ]);
  return h("div", { class: "effects muted" }, effects.length ? effects : "–");
}

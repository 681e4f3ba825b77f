// A list of windows that can be searched and sorted, beside the chosen one's chart.

import { choice, fill, h, notice, searchBox, usersText } from "report/dom.js";
import { explainedChart } from "report/explained.js";
import { count, figure, tickWriter, valueText, whole } from "report/format.js";
import { LongList } from "report/long_list.js";
import { bestMatches } from "report/search.js";
import { table } from "report/tables.js";
import { windowChart } from "report/window_chart.js";
import { editList, marksOf } from "report/window_edits.js";

const MOST_VALUE_ROWS = 400;
const DATE_LIKE = /(^|\s)(\d{4}\b|\d\d[-:])/; // any other number is part of a series' name
const PARTS = {
  baseline: "the forecast before any note, holiday or edit",
  blend: "the methods' weighted forecast with the notes and holidays, before the LLM's edits",
};

/**
 * `facts` are the run's. `start` may hold sheet, method, sort, q and window, and `remember` hears of each change.
 * `more(window, method)` may give an element to show below the chart.
 */
export function windowBrowser(windows, facts, { start = {}, remember = () => {}, more = () => null } = {}) {
  const element = h("div", { class: "window-browser" });
  const open = (state) => fill(element, sheetBrowser(windows, facts, state, remember, more, open));
  open({ ...start, sheet: windows.sheets[start.sheet] ? Number(start.sheet) : 0 });
  return element;
}

function sheetBrowser(windows, facts, state, remember, more, open) {
  const sheet = windows.sheets[state.sheet];
  const names = Object.keys(sheet.scores);
  const held = [...Array(sheet.held ?? sheet.series.length).keys()];
  const several = new Set(sheet.series).size > 1;
  const [orders, groups] = [sortOrders(sheet), new Set(sheet.groups)];
  if (!names.includes(state.method)) state.method = leadingMethod(facts, sheet, names);
  if (!Object.hasOwn(orders, state.sort)) state.sort = Object.keys(orders)[0];

  const score = (index) => sheet.scores[state.method][index];
  const writeStart = tickWriter(sheet.start, sheet.dated);
  const start = (index) => writeStart(sheet.start[index]);
  const detail = h("div", { class: "window-detail" });
  const heading = h("div", { class: "list-head" });
  const list = new LongList({
    label: sheet.has_truth ? "Windows" : "Series",
    role: "listbox",
    onSelect: (index) => change({ window: index }),
    row: (index) =>
      h(
        "div",
        { role: "option" },
        several && h("span", { class: "name", title: sheet.series[index] }, usersText(sheet.series[index])),
        (sheet.has_truth || !several) && h("span", { class: several ? "muted" : "name" }, start(index)),
        h("span", { class: "number" }, figure(score(index))),
      ),
  });

  function arrange(wanted) {
    // A total's error is larger than its series', so it would pass for the worst of them.
    const sorted = held.toSorted((a, b) => groups.has(a) - groups.has(b) || orders[state.sort].compare(a, b, score));
    const byDate = sheet.has_truth && (!several || DATE_LIKE.test(state.q ?? ""));
    const items = bestMatches(sorted, state.q, (index) => sheet.series[index], byDate ? start : undefined);
    const total = sheet.has_truth ? count(items.length, "window") : `${whole(items.length)} series`;
    fill(heading, h("span", {}, total), h("span", {}, sheet.measure));
    list.show(items, items.includes(wanted) ? wanted : (items[0] ?? null));
    list.reveal();
    return list.selected;
  }

  async function show(index) {
    if (index == null) return fill(detail, notice("Nothing matches that search."));
    try {
      const window = await windows.get(state.sheet, index);
      if (index === list.selected) fill(detail, windowCard(window, state.method), more(window, state.method));
    } catch (error) {
      fill(detail, notice(`This window cannot be read. ${error.message}`, "bad"));
    }
  }

  function change(changes) {
    Object.assign(state, changes);
    if (!("window" in changes)) state.window = arrange("method" in changes ? list.selected : undefined);
    remember(state);
    show(state.window);
  }

  function changeSheet(number) {
    const method = windows.sheets[number].dataset === sheet.dataset ? state.method : null;
    const fresh = { sheet: Number(number), method, sort: state.sort, q: null, window: null };
    remember(fresh);
    open(fresh);
  }

  show(arrange(Number(state.window ?? NaN)));
  const sheets = windows.sheets.map((one, number) => [number, `${one.dataset}, horizon ${one.horizon}`]);
  const sorts = Object.entries(orders).map(([key, order]) => [key, order.text]);
  const controls = [
    held.length > 1 &&
      searchBox(sheet.has_truth ? "Find a series or date" : "Find a series", state.q, (q) => change({ q })),
    sheets.length > 1 && choice("Dataset", sheets, state.sheet, changeSheet),
    names.length > 1 &&
      choice(
        "Method",
        names.map((name) => [name, name]),
        state.method,
        (method) => change({ method }),
      ),
    held.length > 1 && choice("Sort", sorts, state.sort, (sort) => change({ sort })),
  ];
  return [
    h("div", { class: "toolbar" }, controls),
    leftOut(sheet, held.length),
    held.length > 1 && h("p", { class: "notice on-paper" }, `This is 1 of ${whole(sheet.series.length)} charts.`),
    h("div", { class: "beside" }, held.length > 1 && h("div", { class: "card list" }, heading, list.element), detail),
  ];
}

/** The one that the run's headline is about: an evaluation's best, or the forecast that was scored. */
function leadingMethod({ findings = [], methods = [] }, { dataset }, names) {
  const best = findings.find((finding) => finding.kind === "best_method" && finding.dataset === dataset);
  const label = best?.method ?? methods.at(-1);
  return names.find((name) => name === label || name.startsWith(`${label} (seed `)) ?? names.at(-1);
}

function sortOrders(sheet) {
  const falling = (a, b, score) => (score(b) ?? -Infinity) - (score(a) ?? -Infinity) || a - b;
  const rising = (a, b, score) => (score(a) ?? Infinity) - (score(b) ?? Infinity) || a - b;
  const { compare: byName } = new Intl.Collator("en", { numeric: true });
  const named = (a, b) => byName(sheet.series[a], sheet.series[b]) || sheet.start[a] - sheet.start[b];
  if (!sheet.has_truth)
    return { largest: { text: "Largest first", compare: falling }, name: { text: "By name", compare: named } };
  return {
    worst: { text: "Worst first", compare: falling },
    best: { text: "Best first", compare: rising },
    latest: { text: "Latest first", compare: (a, b) => sheet.start[b] - sheet.start[a] || a - b },
    name: { text: "By series and date", compare: named },
  };
}

function leftOut(sheet, held) {
  const stored = sheet.series.length;
  if (held < stored)
    return notice(
      `This file holds ${whole(held)} of ${whole(stored)} charts: ${sheet.has_truth ? "the latest windows" : "the largest series"}. agentsf view shows them all.`,
    );
  return sheet.remark && notice(sheet.remark);
}

function windowCard(window, focus) {
  const { sheet, ticks, history, methods } = window;
  const [from, to] = [history.length, ticks.length - 1].map(window.time);
  const focused = methods.find((method) => method.name === focus);
  const marks = marksOf(window, focused);
  const scores = methods.map(({ name, score }) => h("span", {}, `${name} `, h("b", {}, figure(score))));
  return h(
    "figure",
    { class: "card" },
    h(
      "figcaption",
      {},
      h("span", {}, usersText(window.series)),
      h("span", { class: "muted" }, from === to ? from : `${from} to ${to}`),
    ),
    windowChart(window, focus, marks),
    editList(marks, window, focused),
    partsKey(focused),
    explainedChart(window, focused),
    sheet.has_truth && h("p", { class: "note spaced" }, h("span", {}, `${sheet.measure}:`), scores),
    methods.map(({ name, fallback }) => fallback && h("p", { class: "note" }, `${name} fell back: ${fallback}.`)),
    h("details", { class: "values" }, h("summary", {}, "The values"), valueTable(window, focused)),
    window.blocks.length > 0 &&
      h("details", { class: "blocks" }, h("summary", {}, "The totals of --sum-over"), blockTable(window, focused)),
  );
}

/** What the dotted lines are. */
function partsKey({ name, parts }) {
  const { true: stages = [], false: tools = [] } = Object.groupBy(
    parts.map(([part]) => part),
    (part) => Object.hasOwn(PARTS, part),
  );
  const meanings = [
    ...(tools.length
      ? [
          [
            tools.join(", "),
            `${tools.length > 1 ? "forecasting methods" : "a forecasting method"} that ${name} draws on`,
          ],
        ]
      : []),
    ...stages.map((part) => [part, PARTS[part]]),
  ];
  const key = meanings.map(([part, meaning]) => [" ", h("b", {}, part), `: ${meaning}.`]);
  return key.length > 0 && h("p", { class: "note key" }, "Dotted lines.", key);
}

function blockTable({ blocks }, { intervals, quantiles }) {
  const range = (level) => (block) =>
    ["lo", "hi"].map((side) => figure(block[`forecast-${side}-${level}`])).join(" to ");
  const columns = [
    ["from", ({ ds }) => `${ds}`.replace("T", " ")],
    ["forecast", ({ forecast }) => figure(forecast)],
    ...intervals.map(({ level }) => [`${level}% range`, range(level)]),
    ...quantiles.map(([percent]) => [`${percent}% quantile`, (block) => figure(block[`forecast-q-${percent}`])]),
    ...("partial" in blocks[0] ? [["partial", ({ partial }) => partial]] : []),
  ];
  const rows = blocks.map((block) => columns.map(([, cell]) => cell(block)));
  return table({ header: columns.map(([name]) => name), rows });
}

function valueTable({ sheet, ticks, time, history, truth, methods }, { intervals, quantiles, explained }) {
  const columns = [
    ...(truth.length ? [["truth", truth]] : []),
    ...methods.map(({ name, point }) => [name, point]),
    ...intervals.flatMap(({ level, lo, hi }) => [
      [`low (${level}%)`, lo],
      [`high (${level}%)`, hi],
    ]),
    ...quantiles.map(([percent, values]) => [`${percent}% quantile`, values]),
    ...explained.map(([part, values]) => [`part: ${part}`, values]),
  ];
  const rows = ticks
    .slice(history.length, history.length + MOST_VALUE_ROWS)
    .map((_, step) => [time(history.length + step), ...columns.map(([, values]) => valueText(values[step]))]);
  const notes = sheet.horizon > rows.length ? [`The first ${rows.length} of ${whole(sheet.horizon)} steps.`] : [];
  return table({ header: [sheet.dated ? "date" : "step", ...columns.map(([name]) => name)], rows, notes });
}

// The list of runs, kept up to date. Two can be ticked and compared.

import { choice, fill, h, notice, searchBox } from "report/dom.js";
import { count, dollars, duration, figure, moment } from "report/format.js";
import { listRuns } from "./api.js";
import { go, queryText, runAddress } from "./router.js";
import { secondsOf, statusBadge } from "./status.js";

const ROWS_AT_ONCE = 200;
const COLUMNS = ["Run", "Dataset", "Methods", "LLM", "Lowest MSE", "Cost", "Time", "Status"];
const FILTERS = { command: "Command", datasets: "Dataset", methods: "Method", llms: "LLM", status: "Status" };

export default async function runListPage(visit) {
  document.title = "Runs · agentsf";
  let runs = await listRuns();
  let [ticked, most] = [[], ROWS_AT_ONCE];
  const [body, filters, footer] = [h("tbody", {}), h("div", { class: "filters" }), h("div", {})];
  const compare = h("button", {
    class: "primary",
    onclick: () => go(`/compare${queryText({ a: ticked[0], b: ticked[1] })}`),
  });

  function tick(id) {
    ticked = ticked.includes(id) ? ticked.filter((other) => other !== id) : [...ticked, id].slice(-2);
    draw();
  }

  function narrow(changes) {
    visit.remember(changes);
    draw();
  }

  function draw() {
    const found = runs.filter((run) => matches(run, visit.query));
    const focused = document.activeElement?.dataset.key;
    fill(
      body,
      found.slice(0, most).map((run) => row(run, ticked.includes(run.id), tick)),
    );
    if (focused) body.querySelector(`[data-key="${CSS.escape(focused)}"]`)?.focus();
    fill(compare, ticked.length === 2 ? "Compare" : "Tick two to compare").disabled = ticked.length < 2;
    const more = () => ((most += ROWS_AT_ONCE), draw());
    fill(
      footer,
      !runs.length && notice("No runs yet. Try: agentsf evaluate --dataset co2 --methods seasonal-naive,analog"),
      runs.length > 0 && !found.length && notice("No run matches."),
      found.length > most && h("button", { onclick: more }, `Show more of ${count(found.length, "run")}`),
    );
  }

  function drawFilters() {
    if (filters.contains(document.activeElement)) return;
    const filter = ([key, label]) => {
      const values = [...new Set([...runs.flatMap((run) => run[key]), visit.query[key]])].filter(Boolean).sort();
      const options = [["", "any"], ...values.map((value) => [value, value])];
      return choice(label, options, visit.query[key] ?? "", (value) => narrow({ [key]: value }));
    };
    fill(filters, Object.entries(FILTERS).map(filter));
  }

  visit.poll(async () => {
    const before = JSON.stringify(runs);
    runs = await listRuns();
    const changed = JSON.stringify(runs) !== before;
    if (changed) drawFilters();
    if (changed) draw();
    for (const run of runs.filter((one) => one.status === "running")) {
      body.querySelector(`[data-clock="${CSS.escape(run.id)}"]`)?.replaceChildren(duration(secondsOf(run)));
    }
  });
  drawFilters();
  draw();
  const head = h(
    "thead",
    {},
    h(
      "tr",
      {},
      h("td", {}),
      COLUMNS.map((name) => h("th", { scope: "col" }, name)),
    ),
  );
  return [
    h("header", { class: "page-head" }, h("h1", {}, "Runs"), compare),
    h(
      "div",
      { class: "toolbar" },
      searchBox("Search runs", visit.query.q, (q) => narrow({ q })),
      filters,
    ),
    h(
      "div",
      { class: "stack" },
      h("div", { class: "card scrolls" }, h("table", { class: "runs" }, head, body)),
      footer,
    ),
  ];
}

function matches(run, query) {
  const text = [run.id, run.command, run.status, run.datasets, run.methods, run.llms].flat().join(" ").toLowerCase();
  const wanted = (query.q ?? "").toLowerCase().split(/\s+/);
  const passes = (key) => !query[key] || [run[key]].flat().includes(query[key]);
  return wanted.every((word) => text.includes(word)) && Object.keys(FILTERS).every(passes);
}

function row(run, ticked, tick) {
  const box = { type: "checkbox", checked: ticked, "aria-label": `Compare ${run.id}`, "data-key": `tick ${run.id}` };
  const link = { href: runAddress(run.id), "data-key": run.id };
  const under = (text) => h("div", { class: "under" }, text);
  const unsettled = run.cost_usd == null && ["running", "damaged"].includes(run.status);
  return h(
    "tr",
    {},
    h("td", {}, h("input", { ...box, disabled: run.status === "damaged", onchange: () => tick(run.id) })),
    h("th", { scope: "row" }, h("a", link, `${run.command || "run"} ${run.id.slice(-6)}`), under(moment(run.started))),
    h("td", { class: "wraps" }, run.datasets.join(", ")),
    h("td", { class: "wraps" }, run.methods.join(", ")),
    h("td", { class: "wraps" }, run.llms.join(", ") || "–"),
    h(
      "td",
      {},
      figure(run.mse),
      run.best && under(run.best + (run.datasets.length > 1 ? ` on ${run.datasets[0]}` : "")),
    ),
    h("td", {}, unsettled || !run.llms.length ? "–" : dollars(run.cost_usd)),
    h("td", { "data-clock": run.id }, duration(secondsOf(run))),
    h("td", {}, statusBadge(run)),
  );
}

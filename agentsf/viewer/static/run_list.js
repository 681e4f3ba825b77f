// The list of runs, kept up to date. Two can be ticked and compared.

import { choice, fill, h, notice, searchBox } from "report/dom.js";
import { costText, count, duration, moment } from "report/format.js";
import { folded, holdsAll, wordsOf } from "report/search.js";
import { listRuns } from "./api.js";
import { go, queryText, runAddress } from "./router.js";
import { secondsOf, statusBadge } from "./status.js";

const ROWS_AT_ONCE = 200;
const COLUMNS = ["Run", "Dataset", "Methods", "LLM", "Best method", "Cost", "Time", "Status"];
const OPTION = /(--[\w-]+)[ =]+('[^']*'|(?!--)\S+)/g;
const FILTERS = { command: "Command", datasets: "Dataset", methods: "Method", llms: "LLM", status: "Status" };

export default async function runListPage(visit) {
  document.title = "Runs · agentsf";
  let runs = await listRuns();
  let ticked = (visit.query.ticked ?? "").split(",").filter((id) => runs.some((run) => run.id === id));
  let most = ROWS_AT_ONCE;
  const [body, filters, footer] = [h("tbody", {}), h("div", { class: "filters" }), h("div", {})];
  const compare = h("button", {
    class: "primary",
    "data-key": "compare",
    onclick: () => go(`/compare${queryText({ a: ticked[0], b: ticked[1] })}`, compare),
  });

  function tick(id) {
    ticked = ticked.includes(id) ? ticked.filter((other) => other !== id) : [...ticked, id].slice(-2);
    narrow({ ticked: ticked.join(",") });
  }

  function narrow(changes) {
    visit.remember(changes);
    draw();
  }

  function draw() {
    const found = runs.filter((run) => matches(run, visit.query));
    // A ticked run stays in sight, so that it is plain which two are compared.
    const inSight = new Set([...found.slice(0, most).map((run) => run.id), ...ticked]);
    const focused = document.activeElement?.dataset.key;
    fill(
      body,
      runs.filter((run) => inSight.has(run.id)).map((run) => row(run, ticked.includes(run.id), tick)),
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

  visit.onKey((event) => {
    const move = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!move || event.altKey || event.ctrlKey || event.metaKey || event.target.matches("select")) return;
    const row = body.rows[(event.target.closest("tbody tr")?.sectionRowIndex ?? -1) + move];
    row?.querySelector(event.target.type === "checkbox" ? "input:enabled, a" : "a").focus();
    event.preventDefault();
  });
  visit.poll(async () => {
    const before = JSON.stringify(runs);
    runs = await listRuns();
    ticked = ticked.filter((id) => runs.some((run) => run.id === id));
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
    h("header", { class: "page-head pinned" }, h("h1", {}, "Runs"), compare),
    h(
      "div",
      { class: "toolbar" },
      searchBox("Search runs", visit.query.q, (q) => narrow({ q })),
      filters,
    ),
    h(
      "div",
      { class: "stack" },
      h("div", { class: "card scrolls" }, h("table", { class: "runs wide" }, head, body)),
      footer,
    ),
  ];
}

function matches(run, query) {
  const shown = [run.id, run.command, run.status, run.datasets, run.methods, run.llms, moment(run.started), run.repeat];
  const passes = (key) => !query[key] || [run[key]].flat().includes(query[key]);
  const asked = folded(query.q ?? "");
  return (
    [...asked.matchAll(OPTION)].every(([, flag, value]) => hasOption(run, flag, value)) &&
    holdsAll(shown.flat().join(" "), wordsOf(asked.replace(OPTION, ""))) &&
    Object.keys(FILTERS).every(passes)
  );
}

/** A number must be one of the flag's values, and other text may be part of one. */
function hasOption({ repeat }, flag, wanted) {
  const given = [...folded(repeat).matchAll(OPTION)].filter((option) => option[1] === flag);
  const values = given.flatMap(([, , value]) => value.split(","));
  const isGiven = (part) => values.some((value) => (isNaN(part || NaN) ? value.includes(part) : value === part));
  return wanted.split(",").every(isGiven);
}

function row(run, ticked, tick) {
  const box = { type: "checkbox", checked: ticked, "aria-label": `Compare ${run.id}`, "data-key": `tick ${run.id}` };
  const link = { href: runAddress(run.id), "data-key": run.id };
  const under = (text) => h("div", { class: "under" }, text);
  const unsettled = run.cost_usd == null && ["running", "damaged"].includes(run.status);
  const cost = costText(run.cost_usd, run.lost_cost_usd);
  return h(
    "tr",
    {},
    h("td", {}, h("input", { ...box, disabled: run.status === "damaged", onchange: () => tick(run.id) })),
    h("th", { scope: "row" }, h("a", link, `${run.command || "run"} ${run.id.slice(-6)}`), under(moment(run.started))),
    cell("Dataset", { class: "wraps" }, run.datasets.join(", ")),
    cell("Methods", { class: "wraps" }, run.methods.join(", ")),
    cell("LLM", { class: "wraps" }, run.llms.join(", ") || "–"),
    cell("Best method", { class: "wraps" }, run.best ?? "–", run.best && under(standing(run))),
    cell("Cost", { class: run.lost_cost_usd > 0 && "wraps" }, unsettled || !run.llms.length ? "–" : cost),
    cell("Time", { "data-clock": run.id }, duration(secondsOf(run))),
    cell("Status", {}, statusBadge(run)),
  );
}

const cell = (label, attributes, ...content) => h("td", { "data-label": label, ...attributes }, content);

function standing({ skill, datasets }) {
  const lead = skill > 0 && `${Math.round(100 * skill)}% less error than naive`;
  return [lead, datasets.length > 1 && `on ${datasets[0]}`].filter(Boolean).join(" ");
}

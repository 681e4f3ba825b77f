// Two runs side by side.

import { h, notice, section } from "report/dom.js";
import { dollars, duration, figure, percent, whole } from "report/format.js";
import { scoreCard } from "report/score_chart.js";
import { table } from "report/tables.js";
import { runSource } from "./api.js";
import { runAddress } from "./router.js";
import { statusBadge } from "./status.js";

// Options that choose the windows or the scale. If one differs, the scores are of different things.
const SHAPING = ["horizons", "protocol", "max_windows", "step", "cutoff", "scale", "context"];

export default async function comparePage({ query }) {
  document.title = "Compare · agentsf";
  if (!query.a || !query.b) return notice("Tick two runs in the list to compare them.");
  const runs = await Promise.all([load("A", query.a), load("B", query.b)]);
  const scores = runs.flatMap(({ side, overview }) => (overview.scores ?? []).map((row) => ({ ...row, run: side })));
  const datasets = [...new Set(scores.map((row) => row.dataset))];
  const cards = datasets.map((dataset) =>
    h("div", { class: "halves" }, scoreCard(dataset, scores), scoreTable(dataset, runs)),
  );
  return [
    h("header", { class: "page-head" }, h("h1", {}, "Two runs")),
    h("div", { class: "halves" }, runs.map(runCard)),
    cards.length > 0 && section("Scores", h("div", { class: "stack" }, cards)),
    section("Set-up and cost", differences(runs)),
  ];
}

const flag = (option) => `--${option.replaceAll("_", "-")}`;

async function load(side, id) {
  const source = runSource(id);
  const [facts, overview] = await Promise.all([source.facts(), source.overview()]);
  return { side, facts, overview: overview ?? {} };
}

function runCard({ side, facts, overview }) {
  const lessons = (facts.findings ?? []).flatMap((finding) => finding.lessons ?? []);
  const link = h("a", { href: runAddress(facts.id) }, `${side}: ${facts.command} ${facts.id}`);
  return h(
    "figure",
    { class: "card prose" },
    h("figcaption", {}, link, statusBadge(facts)),
    (overview.verdicts ?? []).map(({ headline }) => h("p", {}, headline)),
    lessons.length > 0 && [
      h("p", { class: "note" }, "Lessons kept"),
      h(
        "ul",
        { class: "changes" },
        lessons.map((one) => h("li", {}, one)),
      ),
    ],
  );
}

function scoreTable(dataset, runs) {
  const sides = runs.map(({ facts }) => (facts.summary ?? []).filter((row) => row.dataset === dataset));
  const [first, second] = runs.map(({ facts }) =>
    JSON.stringify([
      facts.datasets?.find(({ name }) => name === dataset)?.data_hash,
      SHAPING.map((name) => facts.options?.[name]),
    ]),
  );
  const rows = [...new Set(sides.flat().map((row) => row.label))].map((label) => {
    const [a, b] = sides.map((side) => side.find((row) => row.label === label));
    const alike = first === second && a?.mse && b?.mse != null && a.windows === b.windows;
    return [label, figure(a?.mse), figure(b?.mse), alike ? percent(b.mse / a.mse - 1) : "–"];
  });
  const notes = first === second ? [] : ["The runs differ in their data, windows or scale, so no change is given."];
  return table({ title: `${dataset}: MSE over all horizons`, header: ["method", "A", "B", "change"], rows, notes });
}

function differences(runs) {
  const sides = runs.map(({ facts }) => ({
    ...Object.fromEntries(
      Object.entries(facts.options ?? {}).map(([name, value]) => [flag(name), `${value}`]),
    ),
    ...facts.environment,
    "data hash": facts.datasets?.map((dataset) => dataset.data_hash.slice(0, 12)).join(", "),
    "LLM version": facts.llm_version,
    "LLM calls (cached)": `${whole(facts.llm_calls)} (${whole(facts.cached_calls)})`,
    "tokens in / out": `${whole(facts.tokens_in)} / ${whole(facts.tokens_out)}`,
    cost: dollars(facts.cost_usd),
    time: duration(facts.seconds),
    ...facts.versions,
  }));
  const flags = new Set(runs.flatMap(({ facts }) => Object.keys(facts.options ?? {}).map(flag)));
  const isOption = (name) => flags.has(name);
  const names = [...new Set(sides.flatMap(Object.keys))].sort((a, b) => isOption(b) - isOption(a));
  const rows = names.flatMap((name) => {
    const [a, b] = sides.map((side) => side[name] ?? (isOption(name) ? "not given" : "–"));
    if (a !== b) return [[name, h("mark", {}, a), h("mark", {}, b)]];
    return name in (runs[0].facts.versions ?? {}) ? [] : [[name, a, b]];
  });
  return table({ header: ["", "A", "B"], rows }, "wordy");
}

// Two runs side by side.

import { h, notice, section } from "report/dom.js";
import { count, dollars, duration, figure, percent, whole } from "report/format.js";
import { scoreCard } from "report/score_chart.js";
import { table } from "report/tables.js";
import { runSource } from "./api.js";
import { runAddress } from "./router.js";
import { statusBadge, toneOf } from "./status.js";

export default async function comparePage({ query }) {
  document.title = "Compare · agentsf";
  if (!query.a || !query.b) return notice("Tick two runs in the list to compare them.");
  const runs = await Promise.all([load("A", query.a), load("B", query.b)]);
  const scores = runs.flatMap(({ side, overview }) => (overview.scores ?? []).map((row) => ({ ...row, run: side })));
  const datasets = [...new Set(scores.map((row) => row.dataset))];
  const cards = datasets.map((dataset) => {
    const sides = runs.map((run) => scoredOn(dataset, run));
    const unlike = whyUnlike(sides);
    return [
      unlike
        ? notice(`${dataset}: ${unlike}, so they cannot be compared.`, "warn")
        : notice(`${dataset}: ${better(sides)}`),
      h("div", { class: "halves" }, scoreCard(dataset, scores), scoreTable(dataset, sides, !unlike)),
    ];
  });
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
    facts.error && notice(facts.error, toneOf(facts)),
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

function scoredOn(dataset, { side, facts, overview }) {
  const rows = (facts.summary ?? []).filter((row) => row.dataset === dataset && row.mse != null);
  const naive = (overview.scores ?? []).filter((row) => row.dataset === dataset && row.label === "naive");
  const yardstick = new Map(naive.map(({ horizon, mse }) => [horizon, mse?.toPrecision(9)]));
  return { side, rows, yardstick, windows: rows[0]?.windows, point: facts.options?.point ?? "mean" };
}

/** Every run scores naive, whose errors are the same only on the same windows, of the same values, in the same units. */
function whyUnlike([a, b]) {
  const horizons = ({ yardstick }) => [...yardstick.keys()].join(", ");
  if (!a.rows.length || !b.rows.length) return `only ${a.rows.length ? "A" : "B"} has scores on it`;
  if (a.windows !== b.windows) return `A was scored on ${count(a.windows, "window")} and B on ${whole(b.windows)}`;
  if (horizons(a) !== horizons(b)) return `A was scored at horizons ${horizons(a)} and B at ${horizons(b)}`;
  const same = [...a.yardstick].every(([horizon, error]) => b.yardstick.get(horizon) === error);
  return !same && "naive's errors differ between A and B, which means other windows, values or units";
}

/** The error that ranks methods, as a share of naive's. Means and medians are ranked by different ones. */
function errorFor(sides) {
  const ranked = sides[0].point === sides[1].point && sides.every(({ rows }) => rows.every((row) => row.skill != null));
  return ranked ? (row) => 1 - row.skill : (row) => row.mse;
}

function better(sides) {
  const error = errorFor(sides);
  const best = ({ side, rows }) => {
    const rivals = rows.length > 1 ? rows.filter(({ label }) => label !== "naive") : rows;
    return { side, ...rivals.toSorted((a, b) => error(a) - error(b))[0] };
  };
  const [first, second] = sides.map(best).sort((a, b) => error(a) - error(b));
  const windows = `on the same ${count(first.windows, "window")}`;
  if (error(first) === error(second)) return `neither run is better ${windows}.`;
  const less = (100 * (1 - error(first) / error(second))).toFixed(1);
  return `${first.side} is better ${windows}. Its ${first.label} had ${less}% less error than ${second.side}'s ${second.label}. This does not rule out chance.`;
}

function scoreTable(dataset, sides, alike) {
  const error = errorFor(sides);
  const rows = [...new Set(sides.flatMap(({ rows }) => rows.map((row) => row.label)))].map((label) => {
    const [a, b] = sides.map(({ rows }) => rows.find((row) => row.label === label));
    return [
      label,
      figure(a?.mse),
      figure(b?.mse),
      percent(alike && a && b && error(a) ? error(b) / error(a) - 1 : null),
    ];
  });
  const notes = alike
    ? ["The change is in the error that ranks methods, which is scaled if series differ in size."]
    : [];
  return table({ title: `${dataset}: MSE over all horizons`, header: ["method", "A", "B", "change"], rows, notes });
}

function differences(runs) {
  const sides = runs.map(({ facts }) => ({
    ...Object.fromEntries(Object.entries(facts.options ?? {}).map(([name, value]) => [flag(name), `${value}`])),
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

// Two runs side by side.

import { learnNames } from "report/direction.js";
import { h, notice, section } from "report/dom.js";
import { callsText, costText, count, dollars, duration, figure, percent, whole } from "report/format.js";
import { PLAIN_MEASURES, mean, scoreCard } from "report/score_chart.js";
import { table } from "report/tables.js";
import { runSource } from "./api.js";
import { runAddress } from "./router.js";
import { statusBadge, toneOf } from "./status.js";

export default async function comparePage({ query }) {
  document.title = "Compare · agentsf";
  if (!query.a || !query.b) return notice("Tick two runs in the list to compare them.");
  const runs = await Promise.all([load("A", query.a), load("B", query.b)]);
  learnNames(runs.map(({ facts }) => facts));
  const cards = pairedDatasets(runs).map((names) => {
    const sides = runs.map((run, place) => scoredOn(names[place], run));
    const dataset = [...new Set(names.filter(Boolean))].join(" and ");
    const [unlike, measures] = [whyUnlike(sides), sharedMeasures(sides)];
    const error = errorFor(sides, measures);
    return [
      unlike
        ? notice(`${dataset}: ${unlike}, so they cannot be compared.`, "warn")
        : notice(`${dataset}: ${better(sides, error)}`),
      h(
        "div",
        { class: "halves" },
        scoreCard(
          dataset,
          sides.flatMap(({ scores }) => scores),
          measures,
        ),
        scoreTable(dataset, sides, error, !unlike),
      ),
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

/** Each dataset's name in A and in B. The same data may have been read under two names. */
function pairedDatasets(runs) {
  const [a, b] = runs.map(({ facts, overview }) =>
    (facts.datasets ?? []).filter(({ name }) => overview.scores?.some((row) => row.dataset === name)),
  );
  const partnerOf = (one) =>
    b.find(({ data_hash: hash }) => hash === one.data_hash) ??
    b.find(({ name }) => name === one.name) ??
    (a.length === 1 && b.length === 1 ? b[0] : undefined);
  const pairs = a.map((one) => [one.name, partnerOf(one)?.name]);
  const alone = b.filter(({ name }) => !pairs.some((pair) => pair[1] === name));
  return [...pairs, ...alone.map(({ name }) => [undefined, name])];
}

function scoredOn(dataset, { side, facts, overview }) {
  const rows = (facts.summary ?? []).filter((row) => row.dataset === dataset && row.mse != null);
  const scores = (overview.scores ?? []).filter((row) => row.dataset === dataset).map((row) => ({ ...row, run: side }));
  const naive = scores.filter(({ label }) => label === "naive");
  return {
    side,
    rows,
    scores,
    measures: overview.measures?.[dataset],
    yardstick: new Map(naive.map(({ horizon, mse }) => [horizon, mse?.toPrecision(9)])),
    windows: rows[0]?.windows,
    point: facts.options?.point ?? "mean",
  };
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

/** Those that both runs have: the user's own first, and then the one that ranks the methods, if it does so in both. */
function sharedMeasures(sides) {
  const [a, b = a] = sides.filter(({ scores }) => scores.length).map(({ measures }) => measures ?? PLAIN_MEASURES);
  const shared = a.filter(({ key, name }) => b.some((other) => other.key === key && other.name === name));
  const rank = ({ key, name }) =>
    key === "own" ? 0 : name === a[0].name && name === b[0].name ? 1 : key === "mse" ? 2 : 3;
  return shared.sort((one, other) => rank(one) - rank(other));
}

/** The error to compare by, over all horizons. An earlier release stored the one that ranks methods only as skill. */
function errorFor(sides, [{ key, name }]) {
  const skilled =
    sides[0].point === sides[1].point && sides.every(({ rows }) => rows.every((row) => row.skill != null));
  if (skilled && sides.some(({ rows, measures }) => rows.length && !measures))
    return { name: "error as a share of naive's", of: (_, row) => 1 - row.skill };
  return {
    name,
    of: ({ scores }, { label }) => mean(scores.filter((row) => row.label === label).map((row) => row[key])),
  };
}

function better(sides, { name, of }) {
  const byError = (a, b) => (a.error ?? Infinity) - (b.error ?? Infinity);
  const best = (own) => {
    const rivals = own.rows.length > 1 ? own.rows.filter(({ label }) => label !== "naive") : own.rows;
    return rivals.map((row) => ({ side: own.side, label: row.label, error: of(own, row) })).sort(byError)[0];
  };
  const [first, second] = sides.map(best).sort(byError);
  const windows = `on the same ${count(sides[0].windows, "window")}`;
  if (second.error == null) return `${second.side} has no ${name}, so neither run is named as better.`;
  if (first.error === second.error) return `neither run is better ${windows}, by ${name}.`;
  const less = (100 * (1 - first.error / second.error)).toFixed(1);
  return `${first.side} is better ${windows}. Its ${first.label} had ${less}% less ${name} than ${second.side}'s ${second.label}. This does not rule out chance.`;
}

function scoreTable(dataset, sides, { name, of }, alike) {
  const rows = [...new Set(sides.flatMap(({ rows }) => rows.map((row) => row.label)))].map((label) => {
    const [a, b] = sides.map((side) => side.rows.filter((row) => row.label === label).map((row) => of(side, row))[0]);
    return [label, figure(a), figure(b), percent(alike && a && b != null ? b / a - 1 : null)];
  });
  return table({ title: `${dataset}: ${name}, over all horizons`, header: ["method", "A", "B", "change"], rows });
}

function differences(runs) {
  const sides = runs.map(({ facts }) => ({
    ...Object.fromEntries(Object.entries(facts.options ?? {}).map(([name, value]) => [flag(name), `${value}`])),
    ...facts.environment,
    "data hash": facts.datasets?.map((dataset) => dataset.data_hash.slice(0, 12)).join(", "),
    ...Object.fromEntries(
      Object.entries(facts.input_hashes ?? {}).map(([name, hash]) => [`hash of ${flag(name)}`, hash.slice(0, 12)]),
    ),
    "LLM version": facts.llm_version,
    "LLM calls": callsText(facts.llm_calls, facts.lost_calls, facts.cached_calls),
    "tokens in / out": `${whole(facts.tokens_in)} / ${whole(facts.tokens_out)}`,
    cost: costText(facts.cost_usd, facts.lost_cost_usd),
    "cost with no cache": dollars(facts.uncached_cost_usd),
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

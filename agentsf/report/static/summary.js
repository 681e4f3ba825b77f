// The sections that a run's overview in the viewer shares with its report.

import { copyable, figures, h, notice, section } from "report/dom.js";
import { findingCards } from "report/findings.js";
import { callsText, costText, count, duration, moment, whole } from "report/format.js";
import { nightCards } from "report/nights.js";
import { scoreCard } from "report/score_chart.js";
import { table } from "report/tables.js";

const MOST_REPAIRS = 200;
const OWN_SECTIONS = ["repairs", "sum_over", "proposed_edits"];
const STAND_INS = ["FRAME", "CASES"]; // in a command, for what Python gave as an object

export function runFigures(facts) {
  const total = (name) => (facts.datasets ?? []).reduce((sum, dataset) => sum + dataset[name], 0);
  const usedLlm = facts.llm_calls > 0 || facts.cached_calls > 0;
  return figures([
    ["Series", total("series") > 0 && whole(total("series"))],
    ["Rows read", total("rows") > 0 && whole(total("rows"))],
    ["LLM", facts.llms?.join(", ") || "none"],
    ["Calls", usedLlm && callsText(facts.llm_calls, facts.lost_calls, facts.cached_calls)],
    ["Tokens in / out", usedLlm && `${whole(facts.tokens_in)} / ${whole(facts.tokens_out)}`],
    ["Cost", usedLlm && costText(facts.cost_usd, facts.lost_cost_usd)],
    ["Time", facts.seconds != null && duration(facts.seconds)],
  ]);
}

/** The table that --sum-over or --quantile made, as the command printed it. */
export const forecastSection = ({ forecast }) =>
  forecast && section("The table that was asked for", table({ ...forecast, title: null }, "forecast"));

export function proposalSection({ proposals = [] }) {
  const tables = proposals.map((one) => table(one, "proposals wordy"));
  return tables.length > 0 && section("What became of the LLM's edits", h("div", { class: "stack" }, tables));
}

export function scoreSection({ scores = [], tables = [], measures = {}, nights }) {
  const datasets = [...new Set(scores.map((row) => row.dataset))];
  const owner = (one) => datasets.find((dataset) => dataset === one.dataset);
  const tablesOf = (dataset) => tables.filter((one) => owner(one) === dataset).map((one) => table(one));
  const rowsOf = (dataset) => scores.filter((row) => row.dataset === dataset);
  const chartOf = (dataset) => scoreCard(dataset, rowsOf(dataset), measures[dataset]);
  const cards = [nightCards(nights), ...datasets.map((dataset) => [chartOf(dataset), tablesOf(dataset)]), tablesOf(undefined)];
  return tables.length > 0 && section("Scores", h("div", { class: "stack" }, cards));
}

/** It leaves out what the verdict has said, and the kinds that have their own section. */
export function findingSection(facts, { verdicts = [] }) {
  const cards = findingCards(facts.findings ?? [], [...OWN_SECTIONS, ...verdicts.flatMap(({ kinds = [] }) => kinds)]);
  return cards.length > 0 && section("What was learned", h("div", { class: "stack" }, cards));
}

/** A line for each kind. Where those join several series, each one's own line is folded away below. */
export function attentionSection({ attention = [], attention_lines: joined }) {
  const each = attention.map(({ message }) => message);
  const lines = joined ?? each;
  const list = (texts) => [
    h(
      "ul",
      { class: "card repairs" },
      texts.slice(0, MOST_REPAIRS).map((text) => h("li", {}, text)),
    ),
    texts.length > MOST_REPAIRS && notice(`run.json lists ${count(texts.length - MOST_REPAIRS, "more line")}.`),
  ];
  const all = each.length > lines.length && h("details", {}, h("summary", {}, `All ${whole(each.length)}`), list(each));
  return lines.length > 0 && section("Needs a look", list(lines), all);
}

export function repairSection({ datasets = [] }) {
  const named = ({ name, repairs = [] }) =>
    repairs.map((repair) => (datasets.length > 1 ? `${name}: ${repair}` : repair));
  const lines = datasets.flatMap(named);
  const list = h(
    "ul",
    { class: "card repairs" },
    lines.slice(0, MOST_REPAIRS).map((line) => h("li", {}, line)),
  );
  return section(
    "The input",
    lines.length ? list : h("p", { class: "muted" }, "It needed no repair."),
    lines.length > MOST_REPAIRS && notice(`run.json lists ${count(lines.length - MOST_REPAIRS, "more repair")}.`),
  );
}

const quoted = (path) => (/^[\w./-]+$/.test(path) ? path : `'${path.replaceAll("'", `'"'"'`)}'`);

export function repeatSection(facts) {
  const versions = Object.entries({ ...facts.versions, LLM: facts.llm_version }).filter(([, version]) => version);
  const hashes = (facts.datasets ?? []).map(({ name, data_hash: hash }) => `${name} ${hash}`);
  const models = (facts.findings ?? []).filter(({ kind }) => kind === "model");
  const ran = new Set(models.map(({ model, device, precision }) => `${model} (${device}, ${precision})`));
  const given = Object.values(facts.options ?? {}).flat();
  const standIn = STAND_INS.find((word) => given.includes(word));
  return (
    facts.repeat &&
    section(
      "Repeat this run",
      standIn
        ? notice(`No command repeats it, as ${standIn} here was an object in Python, and no file: ${facts.repeat}`)
        : copyable((facts.folder ? `cd ${quoted(facts.folder)}\n` : "") + facts.repeat, "command"),
      h("p", { class: "note" }, `Run ${facts.id}, begun ${moment(facts.started)}. Data hash: ${hashes.join(", ")}.`),
      h("p", { class: "note" }, [...versions.map((pair) => pair.join(" ")), ...ran].join(" · ")),
    )
  );
}

// A run's verdict, scores and findings.

import { h } from "report/dom.js";
import { prose } from "report/findings.js";
import {
  attentionSection,
  findingSection,
  forecastSection,
  proposalSection,
  repairSection,
  repeatSection,
  runFigures,
  scoreSection,
} from "report/summary.js";
import { totalSection } from "report/totals.js";
import { runAddress } from "./router.js";

export default async function overviewTab({ source, facts }) {
  const overview = (await source.overview()) ?? {};
  const verdicts = (overview.verdicts ?? []).map(({ headline, lines }) => [h("h1", {}, headline), prose(lines)]);
  const trace = h("a", { href: runAddress(facts.id, "trace") }, "Its trace");
  const noVerdict =
    facts.status === "running"
      ? h("p", {}, "This job is still running. ", trace, " follows it live.")
      : h("p", {}, "This run reached no verdict. ", trace, " shows how far it got.");
  const scored =
    facts.forecast_run && h("p", {}, h("a", { href: runAddress(facts.forecast_run) }, "The forecast that was scored"));
  return h(
    "div",
    { class: "overview" },
    h("header", { id: "verdict" }, verdicts.length ? verdicts : noVerdict, scored),
    facts.datasets?.length > 0 && [
      attentionSection(facts),
      runFigures(facts),
      forecastSection(overview),
      totalSection(facts),
      scoreSection(overview),
      proposalSection(overview),
      findingSection(facts, overview),
      repairSection(facts),
      repeatSection(facts),
    ],
  );
}

// Fills in the report below its verdict, from the data packed in the file.

import { learnNames } from "report/direction.js";
import { fill, h, section } from "report/dom.js";
import { moment } from "report/format.js";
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
import { windowBrowser } from "report/window_browser.js";
import { Windows } from "report/window_data.js";

function unpack(name) {
  const text = atob(document.getElementById(`data-${name}`).textContent);
  const bytes = new Uint8Array(text.length).map((_, index) => text.charCodeAt(index));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

const [{ facts, overview }, windows] = await Promise.all([unpack("run"), Windows.open(unpack)]);
learnNames(facts);
const kind = ["forecast", "score"].includes(facts.command) ? facts.command : "evaluation";
const start = kind === "evaluation" ? { sort: "latest" } : {};
const sections = [
  attentionSection(facts),
  runFigures(facts),
  windows.sheets.length > 0 && section("Forecasts", windowBrowser(windows, facts, { start })),
  forecastSection(overview),
  totalSection(facts),
  scoreSection(overview),
  proposalSection(overview),
  findingSection(facts, overview),
  repairSection(facts),
  repeatSection(facts),
];
const main = document.querySelector("main");
for (const line of main.querySelectorAll("#verdict > *")) fill(line, line.textContent); // for right-to-left names
main.prepend(h("p", { class: "eyebrow" }, h("b", {}, "agentsf"), ` ${kind} · ${moment(facts.started)}`));
main.append(...sections.filter(Boolean));

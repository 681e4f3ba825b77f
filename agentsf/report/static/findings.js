// What each method found out. Python has worded every finding, and some kinds also have a chart of their data.

import { h } from "report/dom.js";
import { gateCard, reviewCard } from "report/review.js";
import { learning } from "report/learning.js";

const searchChart = (search) => search.rounds?.length > 0 && learning({ ...search, kept: search.lessons });
const CHARTS = new Map([
  ["gate", (finding) => finding.ruling && gateCard(finding)],
  ["review", (finding) => finding.causes.length > 0 && reviewCard(finding)],
  ["lesson_search", searchChart],
  ["instruction_search", searchChart],
]);

export const prose = (messages) => messages.map((message) => h("p", {}, message));

/** The messages of the kinds in `shownElsewhere` are left out. */
export function findingCards(findings, shownElsewhere) {
  const seeded = new Set(findings.map(({ seed }) => seed).filter((seed) => seed != null)).size > 1;
  const heading = ({ method, dataset, seed }) =>
    method ? `${method} on ${dataset}${seeded ? `, seed ${seed}` : ""}` : "";
  return [...Map.groupBy(findings, heading)].flatMap(([title, own]) => {
    const messages = own.filter(({ kind, message }) => message && !shownElsewhere.includes(kind));
    const parts = [
      messages.length > 0 && h("div", { class: "card prose" }, prose(messages.map(({ message }) => message))),
      ...own.map((finding) => CHARTS.get(finding.kind)?.(finding)),
    ].filter(Boolean);
    return parts.length && title ? [h("h3", {}, title), ...parts] : parts;
  });
}

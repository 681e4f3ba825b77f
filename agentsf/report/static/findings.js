// What each method found out as it was fitted.

import { h } from "report/dom.js";
import { gateCard } from "report/gate.js";
import { learning } from "report/learning.js";

/** A line that starts with a dash is an item of the line before it. */
export const prose = (lines) =>
  lines.map((line) => (line.startsWith("- ") ? h("p", { class: "item" }, line.slice(2)) : h("p", {}, line)));

export function findingCards(findings, alreadySaid) {
  const seeded = new Set(findings.map((one) => one.seed)).size > 1;
  return findings.flatMap(({ method, dataset, seed, lines, details }) => {
    const totals = lines.findIndex((line) => line.startsWith("Expected total")); // they have their own table
    const unsaid = lines.slice(0, totals < 0 ? undefined : totals).filter((line) => !alreadySaid.includes(line));
    const parts = [
      unsaid.length > 0 && h("div", { class: "card prose" }, prose(unsaid)),
      details.gate && gateCard(details.gate),
      details.rounds?.length > 0 && learning({ rounds: details.rounds, kept: details.lessons, stop: details.stop }),
    ].filter(Boolean);
    return parts.length ? [h("h3", {}, `${method} on ${dataset}${seeded ? `, seed ${seed}` : ""}`), ...parts] : [];
  });
}

// What each method found out as it was fitted.

import { h } from "report/dom.js";
import { learning } from "report/learning.js";

export function findingCards(findings, alreadySaid) {
  return findings.flatMap(({ method, dataset, lines, details }) => {
    const unsaid = lines.filter((line) => !alreadySaid.includes(line));
    const parts = [
      unsaid.length > 0 && h("div", { class: "card prose" }, unsaid.map((line) => h("p", {}, line))),
      details.rounds?.length > 0 && learning({ rounds: details.rounds, kept: details.lessons, stop: details.stop }),
    ].filter(Boolean);
    return parts.length ? [h("h3", {}, `${method} on ${dataset}`), ...parts] : [];
  });
}

// What optimize saved: its lessons, rules and kinds of listed event, with how they did on held-out windows.

import { h, section, usersText } from "report/dom.js";
import { percent, whole } from "report/format.js";
import { table } from "report/tables.js";

const NOTE = "The effect is the change in the held-out error from including it.";

export function savedPrompt({ prompt, findings = [] }) {
  if (!prompt) return null;
  const result = (kind) =>
    findings.filter((finding) => finding.kind === kind).map(({ message }) => h("p", {}, message));
  const listed = (title, items = [], columns) => {
    const cells = [...Object.values(columns), (one) => percent(one.effect), (one) => whole(one.windows)];
    const rows = items.map((one) => cells.map((cell) => cell(one)));
    const header = [...Object.keys(columns), "effect", "windows"];
    return rows.length > 0 && table({ title, header, rows, notes: [NOTE] }, "saved");
  };
  const tables = [
    listed("Lessons", prompt.lessons, { lesson: (one) => one.text }),
    listed("Rules", prompt.rules, { rule: (one) => one.name, size: (one) => one.size ?? "–" }),
    listed("Kinds of listed event", prompt.listing?.kinds, { kind: (one) => one.text, size: sizeList }),
  ].filter(Boolean);
  return section(
    "What was saved",
    h(
      "div",
      { class: "stack" },
      h("div", { class: "card prose held-out" }, result("listing_test"), result("held_out"), result("rules")),
      tables,
    ),
  );
}

function sizeList({ sizes }) {
  const lines = Object.entries(sizes).map(([series, size]) => h("div", {}, `${size} for `, usersText(series)));
  return lines.length ? lines : "–";
}

// A run's heading and tabs. While it runs, its trace is fetched as it grows.

import { fill, h, notice } from "report/dom.js";
import { duration, moment } from "report/format.js";
import { runSource } from "./api.js";
import { overviewTab } from "./overview_tab.js";
import { promptTab } from "./prompt_tab.js";
import { reload, runAddress } from "./router.js";
import { secondsOf, statusBadge } from "./status.js";
import { Trace } from "./trace.js";
import { traceTab } from "./trace_tab.js";
import { windowsTab } from "./windows_tab.js";

const TABS = new Map([
  ["", ["Overview", overviewTab]],
  ["trace", ["Trace", traceTab]],
  ["windows", ["Windows", windowsTab]],
  ["prompt", ["Prompt changes", promptTab]],
]);

let lastTrace; // kept across a run's tabs

export async function runPage(id, tab = "", visit) {
  const source = runSource(id);
  const facts = await source.facts();
  if (!TABS.has(tab)) throw new Error(`A run has no tab named ${tab}.`);
  const [tabName, makeTab] = TABS.get(tab);
  const title = [facts.command || "run", facts.datasets?.map((dataset) => dataset.name).join(", ")].filter(Boolean).join(" · ");
  document.title = `${tabName} · ${title}`;

  const run = {
    source,
    facts,
    onGrowth: null, // a tab may set it
    async trace() {
      if (lastTrace?.source.id !== id) lastTrace = new Trace(source);
      const trace = lastTrace;
      await trace.catchUp(facts.status === "running");
      return trace;
    },
  };
  const about = h("span", { class: "muted" });
  const describe = () => fill(about, `${id} · ${moment(facts.started)} · ${duration(secondsOf(facts))}`);
  if (facts.status === "running") {
    visit.poll(async () => {
      if ((await source.facts()).status !== "running") return reload();
      describe();
      await run.onGrowth?.(await run.trace());
    });
  }

  const link = ([key, [name]]) => h("a", { href: runAddress(id, key), "aria-current": key === tab && "page" }, name);
  return [
    h("header", { class: "page-head" }, h("h1", {}, title), statusBadge(facts), describe()),
    h("nav", { class: "tabs", "aria-label": "Parts of the run" }, [...TABS].map(link)),
    facts.error && notice(facts.error, "bad"),
    await makeTab(run, visit).catch((error) => notice(`This cannot be shown. ${error.message}`, "bad")),
  ];
}

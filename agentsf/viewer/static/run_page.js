// A run's heading and tabs. While it runs, its trace is fetched as it grows.

import { learnNames } from "report/direction.js";
import { fill, h, notice } from "report/dom.js";
import { duration, moment } from "report/format.js";
import { runSource } from "./api.js";
import { reload, runAddress } from "./router.js";
import { secondsOf, statusBadge, toneOf } from "./status.js";
import { Trace } from "./trace.js";

const TABS = new Map([
  ["", ["Overview", "./overview_tab.js"]],
  ["trace", ["Trace", "./trace_tab.js"]],
  ["windows", ["Windows", "./windows_tab.js"]],
  ["prompt", ["Prompt changes", "./prompt_tab.js"]],
]);

let lastTrace; // kept across a run's tabs

export async function runPage(id, tab = "", visit) {
  const source = runSource(id);
  if (!TABS.has(tab)) throw new Error(`A run has no tab named ${tab}.`);
  const [tabName, module] = TABS.get(tab);
  const loading = import(module);
  const facts = await source.facts();
  learnNames(facts);
  const title = [facts.command || "run", facts.datasets?.map((dataset) => dataset.name).join(", ")]
    .filter(Boolean)
    .join(" · ");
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
  if (tab === "trace") run.trace().catch(() => {}); // read while the tab's code loads; the tab reports any fault
  const [head, fault] = [h("header", { class: "page-head" }), h("p", {})];
  function describe() {
    const about = `${id} · ${moment(facts.started)} · ${duration(secondsOf(facts))}`;
    fill(head, h("h1", {}, title), statusBadge(facts), h("span", { class: "muted" }, about));
    fill(fault, facts.error).className = facts.error ? `notice ${toneOf(facts)}` : "";
    fault.hidden = !facts.error;
  }
  describe();
  if (facts.status === "running") {
    visit.poll(async () => {
      const now = await source.facts();
      // A tab that follows the trace stays as it is, with the reader's place in it.
      if (now.status !== "running" && !run.onGrowth) return reload();
      Object.assign(facts, now);
      describe();
      await run.onGrowth?.(await run.trace());
      return now.status !== "running";
    });
  }

  const link = ([key, [name]]) => h("a", { href: runAddress(id, key), "aria-current": key === tab && "page" }, name);
  return [
    head,
    h("nav", { class: "tabs", "aria-label": "Parts of the run" }, [...TABS].map(link)),
    fault,
    await (await loading).default(run, visit).catch((error) => notice(`This cannot be shown. ${error.message}`, "bad")),
  ];
}

// A run's windows. Each links to its memories and its prompt in the trace.

import { fill, h, notice } from "report/dom.js";
import { windowBrowser } from "report/window_browser.js";
import { Windows } from "report/window_data.js";
import { memoryView } from "./memories.js";
import { runAddress } from "./router.js";
import { lineage } from "./trace.js";

const MOST_LINKS = 12;

export default async function windowsTab(run, visit) {
  if (!(await run.source.overview())?.sheets) {
    const live = run.facts.status === "running";
    return notice(
      live
        ? "Its windows will appear when it finishes."
        : "This run stored no windows. Under the long protocol, --predictions keeps some.",
    );
  }
  const windows = await Windows.open(run.source.windows);
  const jobs = traceJobs(run);
  const asked = visit.query.span && placeOfSpan(Number(visit.query.span), await jobs, windows);
  if (visit.query.span) visit.remember({ span: null, ...asked });

  function more(window, method) {
    const holder = h("div", { class: "stack" });
    jobs
      .then((found) =>
        behind(
          window,
          found.find((job) => isJobOf(job, window.sheet, method)),
          run.source,
        ),
      )
      .catch((error) => notice(`This window's trace cannot be shown. ${error.message}`, "bad"))
      .then((content) => fill(holder, content));
    return holder;
  }

  return [
    asked === null && notice("That call was about a past window, used for learning. Only scored windows are stored."),
    windowBrowser(windows, run.facts, { start: visit.query, remember: visit.remember, more }),
  ];
}

/** Each method's span, with its dataset, seed and horizons, and its spans that were about one window. */
async function traceJobs(run) {
  const trace = await run.trace();
  const byMethod = Map.groupBy(
    trace.ordered.filter((span) => span.window),
    (span) => lineage(span).findLast((one) => one.kind === "method"),
  );
  const jobs = [...byMethod].filter(([method]) => method);
  return Promise.all(jobs.map(async ([method, spans]) => ({ ...(await run.source.payload(method.inputs)), spans })));
}

const isJobOf = (job, sheet, method) =>
  job.dataset === sheet.dataset &&
  Math.max(...job.horizons) === sheet.horizon &&
  [job.method, `${job.method} (seed ${job.seed})`].includes(method);

function placeOfSpan(id, jobs, windows) {
  const job = jobs.find(({ spans }) => spans.some((span) => span.id === id));
  const [series, origin] = job?.spans.find((span) => span.id === id).window ?? [];
  for (const [number, sheet] of job ? windows.sheets.entries() : []) {
    const method = Object.keys(sheet.scores).find((name) => isJobOf(job, sheet, name));
    const index = sheet.series.findIndex((name, row) => name === series && sheet.origin[row] === origin);
    if (method && index >= 0) return { sheet: number, method, window: index };
  }
  return null;
}

async function behind({ series, origin }, job, source) {
  const own = job?.spans.filter(({ window }) => window[0] === series && window[1] === origin) ?? [];
  const [retrieval, calls] = [own.find((span) => span.kind === "retrieval"), own.filter((span) => span.kind === "llm")];
  // A window may be forecast again later, as practice for the next. Its own forecast comes first.
  const links = calls
    .slice(0, MOST_LINKS)
    .map((span, index) =>
      h(
        "a",
        { href: runAddress(source.id, "trace", { span: span.id }) },
        index ? `call ${index + 1}` : "The prompt and reply",
      ),
    );
  if (!retrieval) return links.length > 0 && h("p", { class: "card spaced" }, links);
  const [inputs, outputs] = await Promise.all([retrieval.inputs, retrieval.outputs].map(source.payload));
  const caption = h("figcaption", {}, `What ${job.method} remembered`, h("span", { class: "spaced" }, links));
  return h("figure", { class: "card" }, caption, memoryView(inputs, outputs?.memories ?? []));
}

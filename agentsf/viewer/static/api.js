// Fetches the parts of stored runs.

const offline = document.getElementById("connection");

export const listRuns = () => json("/api/runs");

let stops;

/** Why a search may stop, in words, by the reason that the trace holds. */
export async function stopWords() {
  stops ??= new Map(Object.entries(await json("/static/stops.json")));
  return stops;
}

export function runSource(id) {
  const base = `/api/runs/${encodeURIComponent(id)}`;
  return {
    id,
    facts: () => json(base),
    overview: () => json(`${base}/overview`),
    windows: (name) => json(`${base}/windows/${name}`),
    spanBytes: async (start) => (await get(`${base}/spans/${start}`)).arrayBuffer(),
    /** The ids of the LLM spans whose prompt or reply holds a phrase. */
    callsSaying: (q) => json(`${base}/calls?${new URLSearchParams({ q })}`),
    /** A span's inputs or outputs, from their [start, size]. */
    payload: async (place) => (place ? json(`${base}/payloads/${place[0]}/${place[1]}`) : null),
  };
}

async function json(path) {
  const text = await (await get(path)).text();
  try {
    return JSON.parse(text);
  } catch {
    throw new Error("This part of the run is damaged.");
  }
}

async function get(path) {
  const response = await fetch(path).catch(() => null);
  offline.hidden = response !== null;
  if (!response) throw Object.assign(new Error("Start the viewer again with agentsf view."), { offline: true });
  if (!response.ok) throw Object.assign(new Error(await response.text()), { status: response.status });
  return response;
}

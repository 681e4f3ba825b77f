// Keeps the page and the address in step, so that every view can be bookmarked.

import { fill, notice } from "report/dom.js";

const POLL_MS = 1000;
const main = document.querySelector("main");
let pageFor, current;

/** `render(pathParts, visit)` gives a page's content. */
export function startRouter(render) {
  pageFor = render;
  addEventListener("popstate", async () => {
    await reload();
    main.querySelector(`[data-key="${CSS.escape(history.state?.focus ?? "")}"]`)?.focus();
  });
  document.addEventListener("click", (event) => {
    const link = event.target.closest("a[href^='/']");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(link.getAttribute("href"), link);
  });
  reload();
}

/** Going back gives the focus to `from` again, if it has a key. */
export async function go(address, from) {
  history.replaceState({ focus: from?.dataset.key }, "");
  history.pushState(null, "", address);
  await reload();
  scrollTo(0, 0);
  (main.querySelector("[aria-current=page]") ?? main).focus({ preventScroll: true });
}

export async function reload() {
  current?.leave();
  const visit = (current = new Visit());
  let content;
  try {
    content = await pageFor(location.pathname.split("/").filter(Boolean).map(decodeURIComponent), visit);
  } catch (error) {
    content = notice(`This page cannot be shown. ${error.message}`, "bad");
  }
  if (visit === current) fill(main, content);
}

export function runAddress(id, tab = "", query = {}) {
  return `/runs/${encodeURIComponent(id)}${tab && `/${tab}`}${queryText(query)}`;
}

export function queryText(query) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

/** One stay on a page. What it asks for stops when the user leaves. */
class Visit {
  query = Object.fromEntries(new URLSearchParams(location.search));
  #left = new AbortController();

  leave() {
    this.#left.abort();
  }

  onKey(listener) {
    addEventListener("keydown", listener, { signal: this.#left.signal });
  }

  remember = (changes) => {
    Object.assign(this.query, changes);
    if (this === current) history.replaceState(history.state, "", location.pathname + queryText(this.query));
  };

  /** Until `refresh` gives true. */
  async poll(refresh) {
    while (true) {
      await new Promise((resolve) => setTimeout(resolve, POLL_MS));
      if (this !== current) return;
      if (document.hidden) continue;
      try {
        if ((await refresh()) === true) return;
      } catch (error) {
        if (error.status && this === current) return reload(); // the run was deleted or damaged meanwhile
        if (!error.offline) throw error;
      }
    }
  }
}

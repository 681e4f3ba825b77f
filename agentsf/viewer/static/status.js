// How a run's state is shown.

import { h } from "report/dom.js";

const TONES = {
  finished: "good",
  running: "live",
  incomplete: "warn",
  interrupted: "warn",
  failed: "bad",
  damaged: "bad",
};

export const statusBadge = ({ status, error }) =>
  h("span", { class: `badge ${TONES[status] ?? ""}`, title: error || null }, status);

export const secondsOf = (run) =>
  run.status === "running" ? Math.max(Date.now() / 1000 - run.started, 0) : run.seconds;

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

export const toneOf = ({ status }) => TONES[status] ?? "";

export const statusBadge = (run) => h("span", { class: `badge ${toneOf(run)}`, title: run.error || null }, run.status);

export const secondsOf = (run) =>
  run.status === "running" ? Math.max(Date.now() / 1000 - run.started, 0) : run.seconds;

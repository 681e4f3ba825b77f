// Chooses the page for an address, and sets up what all pages share.

import { redrawCharts } from "report/charts.js";
import { comparePage } from "./compare.js";
import { startRouter } from "./router.js";
import { runListPage } from "./run_list.js";
import { runPage } from "./run_page.js";

const root = document.documentElement;
root.style.colorScheme = localStorage.getItem("scheme") ?? "";

document.getElementById("theme").addEventListener("click", () => {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.style.colorScheme = root.style.colorScheme && root.style.colorScheme !== system ? "" : system === "dark" ? "light" : "dark";
  localStorage.setItem("scheme", root.style.colorScheme);
  redrawCharts();
});

addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("input, select")) return;
  event.preventDefault();
  document.querySelector("input[type=search]")?.focus();
});

startRouter(([first, id, tab], visit) => {
  if (first === "runs") return runPage(id, tab, visit);
  return first === "compare" ? comparePage(visit) : runListPage(visit);
});

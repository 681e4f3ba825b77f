// Chooses the page for an address, and sets up what all pages share.

import { redrawCharts } from "report/charts.js";
import { startRouter } from "./router.js";
import { runPage } from "./run_page.js";

const root = document.documentElement;
root.style.colorScheme = localStorage.getItem("scheme") ?? "";

document.getElementById("theme").addEventListener("click", () => {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const other = system === "dark" ? "light" : "dark";
  root.style.colorScheme = root.style.colorScheme === other ? "" : other;
  localStorage.setItem("scheme", root.style.colorScheme);
  redrawCharts();
});

addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("input, select")) return;
  event.preventDefault();
  document.querySelector("input[type=search]")?.focus();
});

startRouter(async ([first, id, tab], visit) => {
  if (first === "runs") return runPage(id, tab, visit);
  return (await import(first === "compare" ? "./compare.js" : "./run_list.js")).default(visit);
});

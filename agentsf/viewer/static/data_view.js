// Any JSON value as nested lists. A branch is built when it is opened, so a large value costs little.

import { h } from "report/dom.js";
import { count, whole } from "report/format.js";

const OPEN_DEPTH = 3;
const OPEN_ITEMS = 8;
const AT_ONCE = 100;
const NUMBERS_SHOWN = 2000;

export function dataView(value, depth = 0) {
  return isLeaf(value) ? leaf(value) : entries(Object.entries(value), depth);
}

const isNumbers = (value) => Array.isArray(value) && value.every((item) => item === null || typeof item === "number");

const isLeaf = (value) => value === null || typeof value !== "object" || !Object.keys(value).length || isNumbers(value);

function leaf(value) {
  if (typeof value === "string") return h("span", { class: "string" }, value || '""');
  if (!isNumbers(value)) return h("span", {}, typeof value === "number" ? brief(value) : JSON.stringify(value));
  const more = value.length > NUMBERS_SHOWN ? `, and ${whole(value.length - NUMBERS_SHOWN)} more` : "";
  return h("span", {}, `[${value.slice(0, NUMBERS_SHOWN).map(brief).join(", ")}${more}]`);
}

const brief = (number) => `${number === null || Number.isInteger(number) ? number : Number(number.toPrecision(7))}`;

function entries(pairs, depth) {
  const rest = pairs.slice(AT_ONCE);
  const more = h(
    "button",
    { class: "quiet", onclick: () => more.replaceWith(entries(rest, depth)) },
    `${whole(rest.length)} more`,
  );
  const shown = pairs.slice(0, AT_ONCE).map(([key, value]) => entry(key, value, depth, pairs.length));
  return h("div", {}, shown, rest.length > 0 && more);
}

function entry(key, value, depth, siblings) {
  const name = h("span", { class: "key" }, `${key}: `);
  if (isLeaf(value) && !(isNumbers(value) && value.length > 2 * OPEN_ITEMS))
    return h("div", { class: "leaf" }, name, leaf(value));
  const size = Object.keys(value).length;
  const open = depth < OPEN_DEPTH && size <= OPEN_ITEMS && siblings <= OPEN_ITEMS;
  const branch = h("details", { open }, h("summary", {}, name, count(size, Array.isArray(value) ? "item" : "field")));
  const build = () => branch.children.length === 1 && branch.append(dataView(value, depth + 1));
  if (open) build();
  branch.addEventListener("toggle", build);
  return branch;
}

// Builds elements. Strings always become text nodes, so nothing from a run is ever read as HTML.

import { isRightToLeft, splitAtNames } from "report/direction.js";

export const h = (tag, attributes, ...children) => build(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) {
    if (typeof child === "string" && element instanceof HTMLElement) element.append(...isolated(child));
    else if (child != null && child !== false) element.append(child);
  }
  return element;
}

/** A user's id or note, which is drawn in its own direction as a whole. */
export const usersText = (text) =>
  isRightToLeft(text) ? Object.assign(document.createElement("bdi"), { textContent: text }) : text;

const isolated = (text) =>
  splitAtNames(text)
    .map((part, place) => (place % 2 ? usersText(part) : part))
    .filter(Boolean);

export const section = (title, ...children) => h("section", {}, h("h2", {}, title), ...children);

export const notice = (text, tone = "") => h("p", { class: `notice ${tone}` }, text);

/** `options` are [value, text] pairs. */
export function choice(label, options, value, onChange) {
  const items = options.map(([key, text]) => h("option", { value: key, selected: `${key}` === `${value}` }, text));
  const select = h("select", { "aria-label": label, onchange: () => onChange(select.value) }, items);
  return h("label", { class: "choice" }, h("span", {}, label), select);
}

export function searchBox(label, value, onInput) {
  const attributes = { type: "search", placeholder: label, "aria-label": label, value };
  return h("input", { ...attributes, oninput: (event) => onInput(event.target.value) });
}

/** [name, value] pairs. A pair with no value is left out. */
export function figures(pairs) {
  const shown = pairs.filter(([, value]) => value != null && value !== false && value !== "");
  const items = shown.map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value)));
  return h("dl", { class: "figures" }, items);
}

export function copyable(text, label = "") {
  const button = h("button", { class: "quiet", "aria-label": `Copy ${label}`.trim() }, "Copy");
  button.addEventListener("click", () =>
    navigator.clipboard.writeText(text).then(
      () => fill(button, "Copied"),
      () => getSelection().selectAllChildren(button.closest(".text").lastChild),
    ),
  );
  return h("div", { class: "text" }, h("header", {}, h("span", {}, label), button), h("pre", {}, text));
}

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

// Finds the right-to-left ids and notes in a sentence. Unless each is set apart whole, its parts and the figures
// beside it are drawn out of order.

const RTL = "[\\u0590-\\u08ff\\ufb1d-\\ufdff\\ufe70-\\ufefc]";
const ANY = new RegExp(RTL);
const WORDS = `${RTL}(?:(?:${RTL}|[\\d %,.:/-])*${RTL})?`; // for a name that no finding holds apart
const NAME_FIELDS = new Set(["series", "unknown_series", "dataset", "name", "note", "why", "text"]);

let names = new RegExp(`(${WORDS})`);

export const isRightToLeft = (text) => typeof text === "string" && ANY.test(text);

/** The parts at odd places are names. */
export const splitAtNames = (text) => (isRightToLeft(text) ? text.split(names) : [text]);

/** Where a name ends in a sentence cannot be seen, so it is taken from the data behind the sentence. */
export function learnNames(data) {
  const found = new Set();
  function collect(value, field) {
    if (Array.isArray(value)) value.forEach((item) => collect(item, field));
    else if (value && typeof value === "object") {
      for (const key in value) {
        if (isRightToLeft(key)) found.add(key);
        collect(value[key], key);
      }
    } else if (NAME_FIELDS.has(field) && isRightToLeft(value)) found.add(value);
  }
  collect(data);
  const known = [...found]
    .sort((a, b) => b.length - a.length)
    .map((name) => name.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  names = new RegExp(known.length ? `((?:${known.join("|")})(?!${RTL})|${WORDS})` : `(${WORDS})`);
}

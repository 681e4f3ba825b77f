// What every search box shares: words in any order, whatever their case and accents.

const STROKED = { ł: "l", ø: "o", đ: "d", ħ: "h", ı: "i", ß: "ss" }; // their marks do not come apart from them

export const folded = (text) =>
  `${text}`
    .normalize("NFKD")
    .replace(/[\u0300-\u036f]/g, "")
    .toLowerCase()
    .replace(/[łøđħıß]/g, (letter) => STROKED[letter]);

export const wordsOf = (query) =>
  folded(query ?? "")
    .split(/\s+/)
    .filter(Boolean);

export function holdsAll(text, words) {
  const plain = folded(text);
  return words.every((word) => plain.includes(word));
}

/** The items that hold every word, in their order. An exact name comes first, and then names with those whole words. */
export function bestMatches(items, query, nameOf, moreOf = () => "") {
  const words = wordsOf(query);
  if (!words.length) return items;
  const ranks = [[], [], []];
  for (const item of items.filter((one) => holdsAll(`${nameOf(one)} ${moreOf(one)}`, words))) {
    const name = wordsOf(nameOf(item)).join(" ");
    const own = [...name.split(" "), ...name.split(/[^\p{L}\p{N}]+/u)];
    ranks[name === words.join(" ") ? 0 : words.every((word) => own.includes(word)) ? 1 : 2].push(item);
  }
  return ranks.flat();
}

// Numbers and times as people read them. What is not known is never shown as zero.

const grouped = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

export const whole = (value) => (value == null ? "–" : grouped.format(value));

export const count = (value, noun) => `${whole(value)} ${noun}${value === 1 ? "" : "s"}`;

export function figure(value) {
  if (value == null) return "–";
  const size = Math.abs(value);
  if (size >= 1e12 || (size > 0 && size < 1e-4)) return value.toExponential(2);
  return size >= 1000 ? whole(value) : size === 0 ? "0" : value.toPrecision(size < 1 ? 3 : 4);
}

export const signed = (value) => `${value > 0 ? "+" : ""}${figure(value)}`;

export const percent = (share) => (share == null ? "–" : `${share > 0 ? "+" : ""}${(100 * share).toFixed(1)}%`);

export function dollars(value) {
  if (value == null) return "unknown";
  return `$${value.toFixed(value > 0 && value < 0.001 ? 6 : value > 0 && value < 0.1 ? 4 : 2)}`;
}

export function duration(seconds) {
  if (seconds == null) return "–";
  if (seconds < 1) return `${(1000 * seconds).toFixed(seconds < 0.01 ? 1 : 0)} ms`;
  if (seconds < 120) return `${seconds.toFixed(1)} s`;
  const minutes = Math.floor(seconds / 60);
  if (minutes < 60) return `${minutes} min ${Math.floor(seconds % 60)} s`;
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export const moment = (seconds) =>
  new Date(1000 * seconds).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });

/** A tick is a microsecond on the data's own wall clock, or else a step's number. */
export function tickText(tick, dated) {
  if (!dated) return `${tick}`;
  const text = new Date(tick / 1000).toISOString().replace("T", " ");
  return text.replace(/( 00:00:00\.000|:00\.000|\.000)?Z$/, "");
}

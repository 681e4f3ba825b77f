// Numbers and times as people read them. What is not known is never shown as zero.

const TICK_WIDTHS = [
  [86400e6, 10],
  [60e6, 16],
  [1e6, 19],
  [1, 23],
];

// Not Intl, which takes a tenth of a second to load.
export const whole = (value) => (value == null ? "–" : value.toFixed(0).replace(/\B(?=(\d{3})+$)/g, ","));

export const count = (value, noun) => `${whole(value)} ${noun}${value === 1 ? "" : "s"}`;

export function figure(value) {
  if (value == null) return "–";
  const size = Math.abs(value);
  if (size >= 1e12 || (size > 0 && size < 1e-4)) return value.toExponential(2);
  return size >= 1000 ? whole(value) : size === 0 ? "0" : value.toPrecision(size < 1 ? 3 : 4);
}

/** A stored value, which has already been rounded as far as it should be. */
export function valueText(value) {
  if (value == null) return "–";
  return `${Number(value.toPrecision(12))}`.replace(/^-?\d+/, (digits) => digits.replace(/\B(?=(\d{3})+$)/g, ","));
}

export const signed = (value) => `${value > 0 ? "+" : ""}${figure(value)}`;

export const percent = (share) => (share == null ? "–" : `${share > 0 ? "+" : ""}${(100 * share).toFixed(1)}%`);

export function dollars(value) {
  if (value == null) return "unknown";
  return `$${value.toFixed(value > 0 && value < 0.001 ? 6 : value > 0 && value < 0.1 ? 4 : 2)}`;
}

/** What the replies cost. Nobody knows whether a lost one was billed, so its allowance stands apart. */
export const costText = (cost, lost) =>
  cost != null && lost > 0 ? `${dollars(cost - lost)} + at most ${dollars(lost)} for lost replies` : dollars(cost);

/** `lost` are among `calls`, and `cached` are not. */
export const callsText = (calls, lost, cached) =>
  [whole(calls && calls - (lost ?? 0)), lost && `${whole(lost)} lost`, cached && `${whole(cached)} cached`]
    .filter(Boolean)
    .join(" + ");

export function duration(seconds) {
  if (seconds == null) return "–";
  if (seconds < 1) return `${(1000 * seconds).toFixed(seconds < 0.01 ? 1 : 0)} ms`;
  if (seconds < 120) return `${seconds.toFixed(1)} s`;
  const minutes = Math.floor(seconds / 60);
  if (minutes < 60) return `${minutes} min ${Math.floor(seconds % 60)} s`;
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** On the reader's own clock. */
export function moment(seconds) {
  const offset = new Date(1000 * seconds).getTimezoneOffset();
  return new Date(1000 * (seconds - 60 * offset)).toISOString().slice(0, 16).replace("T", " ");
}

/** A tick is a microsecond on the data's own wall clock, or else a step's number. This writes all of `ticks` alike. */
export function tickWriter(ticks, dated) {
  if (!dated) return (tick) => `${tick}`;
  const [, width] = TICK_WIDTHS.find(([unit]) => ticks.every((tick) => tick % unit === 0));
  return (tick) => new Date(tick / 1000).toISOString().slice(0, width).replace("T", " ");
}

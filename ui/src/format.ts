import { project } from "./api/store";
import type { Whole } from "./api/types";

type Maybe = number | null | undefined;

export const UNKNOWN = "–";

const whole = new Intl.NumberFormat("en-US");
const short = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });

export function count(value: Maybe | Whole): string {
  if (value == null) return UNKNOWN;
  return whole.format(typeof value === "string" ? BigInt(value) : value);
}

export function compact(value: Maybe): string {
  return value == null ? UNKNOWN : short.format(Math.round(value * 10) / 10);
}

export function counted(value: number, noun: string): string {
  return `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
}

export function bytes(value: Maybe): string {
  if (value == null) return UNKNOWN;
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(value, 1)) / 10), units.length - 1);
  const scaled = value / 1024 ** power;
  return `${scaled.toFixed(power > 0 && scaled < 100 ? 1 : 0)} ${units[power]}`;
}

/** In one unit, rounded down. */
export function span(milliseconds: number): string {
  const seconds = Math.max(0, Math.floor(milliseconds / 1000));
  if (seconds < 60) return `${seconds} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min`;
  if (seconds < 2 * 86400) return `${Math.floor(seconds / 3600)} h`;
  return `${Math.floor(seconds / 86400)} d`;
}

export function duration(milliseconds: Maybe): string {
  if (milliseconds == null) return UNKNOWN;
  if (milliseconds < 1000) return `${Math.round(milliseconds)} ms`;
  if (milliseconds < 60_000) return `${(milliseconds / 1000).toFixed(1)} s`;
  const rest = milliseconds < 3_600_000 ? milliseconds % 60_000 : milliseconds % 3_600_000;
  return `${span(milliseconds)} ${span(rest)}`;
}

const clocks = new Map<string | undefined, Intl.DateTimeFormat>();

/** "2031-03-09 14:05:00", in the project's `ui.timezone` or else the browser's. */
export function time(milliseconds: Maybe): string {
  if (milliseconds == null) return UNKNOWN;
  const timeZone = project.value?.time_zone ?? undefined;
  const clock =
    clocks.get(timeZone) ??
    new Intl.DateTimeFormat("sv-SE", { dateStyle: "short", timeStyle: "medium", timeZone });
  clocks.set(timeZone, clock);
  return clock.format(milliseconds);
}

/** Reads "2031-03-09 14:05:00.000" as UTC. */
export function fromUtc(text: string | null | undefined): number | null {
  return text ? Date.parse(`${text.replace(" ", "T")}Z`) : null;
}

export function timeZone(): string {
  return project.value?.time_zone ?? Intl.DateTimeFormat().resolvedOptions().timeZone;
}

/**
 * The moments that `time` shows as this, earliest first: two in the hour that daylight saving
 * repeats, and none if it is no time. One that daylight saving skips gets its two neighbours.
 */
export function momentsShownAs(text: string): number[] {
  const asUtc = fromUtc(text) ?? Number.NaN;
  if (Number.isNaN(asUtc)) return [];
  const shift = (moment: number) => (fromUtc(time(moment)) ?? Number.NaN) - moment;
  const moments = [-86_400_000, 86_400_000]
    .map((day) => asUtc - shift(asUtc + day))
    .filter(Number.isFinite)
    .sort((a, b) => a - b);
  const exact = moments.filter((moment) => moment + shift(moment) === asUtc);
  return exact.length > 0 ? exact : moments;
}

export function words(name: string): string {
  return name.replaceAll("_", " ");
}

export function sentence(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

export function matches(query: string, ...texts: (string | null | undefined)[]): boolean {
  const all = texts.join(" ").toLowerCase();
  return query
    .toLowerCase()
    .split(/\s+/)
    .every((word) => all.includes(word));
}

// Numbers, times and codes in words.

/** @import {Tracked} from "./types.js" */

/** @type {Record<string, string>} */
const REASONS = {
  empty_library: "nothing has been taught yet",
  too_small: "too small to tell",
  cut_off: "cut off by the frame",
  stranger: "like nothing that was taught",
  ambiguous: "two candidates are too close",
  low_confidence: "less sure than was asked for",
  doubtful: "named with little confidence",
};

const TIME = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

/** @param {string} code */
export const reasonInWords = (code) => REASONS[code] ?? code;

/** @param {Pick<Tracked, "name" | "category">} thing */
export const titleOf = ({ name, category }) => name ?? (category === null ? "unknown" : `unknown ${category}`);

/** @param {number} share Rounded down, so that nothing claims 100% that has not earned it. */
export const percent = (share) => `${Math.floor(100 * share)}%`;

/** @param {number} angleDeg */
export const degrees = (angleDeg) => `${Math.round(angleDeg)}°`;

/**
 * @param {number} number
 * @param {string} noun
 */
export const count = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;

/** @param {(string | null | undefined | false)[]} parts */
export const dotted = (...parts) => parts.filter(Boolean).join(" · ");

/** @param {string} time */
export const timeInWords = (time) => TIME.format(new Date(time));

/** @param {number} secs */
export function duration(secs) {
  if (secs < 90) return `${Math.round(secs)} s`;
  return secs < 5400 ? `${Math.round(secs / 60)} min` : `${(secs / 3600).toFixed(1)} h`;
}

/** @param {string} text */
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @param {string} clause As the daemon words it: in lower case, with no full stop. */
export const sentence = (clause) => capitalised(clause) + (/[.…]$/.test(clause) ? "" : ".");

/** @param {unknown} error */
export const errorInWords = (error) => sentence(error instanceof Error ? error.message : String(error));

// Figures as people read them. What is unknown is a dash.

const UNKNOWN = "–";
const UNITS = ["B", "KB", "MB", "GB", "TB", "PB"];

export function size(bytes) {
  if (bytes == null) return UNKNOWN;
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), UNITS.length - 1);
  const amount = bytes / 1024 ** power;
  return `${count(Number(amount.toFixed(amount < 10 ? 1 : 0)))} ${UNITS[power]}`;
}

export const count = (number) => (number == null ? UNKNOWN : Number(number).toLocaleString("en"));

export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

export function moment(time) {
  const style = { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" };
  return time ? new Date(time).toLocaleString("en", { ...style, hourCycle: "h23" }) : UNKNOWN;
}

export function duration(milliseconds) {
  const seconds = Math.max(milliseconds, 0) / 1000;
  if (seconds < 60) return `${seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
  if (seconds < 3600) return `${Math.round(seconds / 60)} min`;
  return seconds < 172800 ? `${Math.round(seconds / 3600)} h` : `${Math.round(seconds / 86400)} d`;
}

export function ago(time) {
  if (!time) return UNKNOWN;
  const elapsed = Date.now() - new Date(time);
  return elapsed < 60000 ? "just now" : `${duration(elapsed)} ago`;
}

export const grade = (health) => (health >= 80 ? "good" : health >= 50 ? "fair" : "poor");

export const capitalized = (text) => (text ? text[0].toUpperCase() + text.slice(1) : UNKNOWN);

export const sum = (items, key) => items.reduce((total, item) => total + Number(item[key] ?? 0), 0);

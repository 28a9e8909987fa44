/** `toLocaleString` would load ICU's number data for this. */
export const withCommas = (count: number): string => `${count}`.replace(/\B(?=(\d{3})+$)/g, ',');

export const dollars = (cost: number): string => `$${cost.toFixed(cost < 1 ? 4 : 2)}`;

export const tokenCount = (count: number): string =>
  count < 1000
    ? `${count}`
    : count < 1e6
      ? `${(count / 1e3).toFixed(count < 1e4 ? 1 : 0)}k`
      : `${(count / 1e6).toFixed(1)}M`;

export function duration(milliseconds: number): string {
  const seconds = Math.max(0, Math.floor(milliseconds / 1000));
  const minutes = Math.floor(seconds / 60);
  if (minutes >= 60) return `${Math.floor(minutes / 60)}h ${minutes % 60}m`;
  return minutes > 0 ? `${minutes}m ${seconds % 60}s` : `${seconds}s`;
}

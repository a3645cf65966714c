export const MEBIBYTE = 2 ** 20;

const BYTES = new Map(['B', 'kB', 'MB', 'GB', 'TB', 'PB'].map((unit, power) => [unit, 1024 ** power]));
const NANOSECONDS = new Map(Object.entries({ ns: 1, us: 1e3, ms: 1e6, s: 1e9, m: 60e9, h: 3600e9, d: 86_400e9 }));

function measure(text: string, units: ReadonlyMap<string, number>): number | undefined {
  const [, amount, unit = ''] = /^(\d{1,20}(?:\.\d+)?)\s*([a-zA-Z]+)$/.exec(text) ?? [];
  const factor = units.get(unit);
  return factor === undefined ? undefined : Math.round(Number(amount) * factor);
}

/** A size as Presto reads it, such as `1.5GB`. It counts in 1024s. */
export function prestoBytes(text: string): number | undefined {
  return measure(text, BYTES);
}

/** A duration as Presto reads it, such as `2m`, rounded up. */
export function prestoSeconds(text: string): number | undefined {
  const nanoseconds = measure(text, NANOSECONDS);
  return nanoseconds === undefined ? undefined : Math.ceil(nanoseconds / 1e9);
}

/** For messages, in Presto's own units. */
export function formatBytes(bytes: number): string {
  const [unit, factor] = [...BYTES].findLast(([, size]) => size <= bytes) ?? ['B', 1];
  return `${Number((bytes / factor).toFixed(2))}${unit}`;
}

/** A version that is not numbers, such as `latest`, counts as new. */
export function isAtLeast(version: string, least: readonly [number, number, number]): boolean {
  const found = /^(\d+)\.(\d+)(?:\.(\d+))?/.exec(version);
  if (found === null) return true;
  const differences = least.map((part, index) => Number(found[index + 1] ?? 0) - part);
  return (differences.find((difference) => difference !== 0) ?? 0) >= 0;
}

/** Three numbers, then anything that an image tag may hold. */
const SYNTAX = /^(?=.{1,128}$)v?(\d+)\.(\d+)\.(\d+)[\w.-]*$/;

export function isVersion(text: string): boolean {
  return SYNTAX.test(text);
}

/** Orders by the three numbers alone. A malformed version is below nothing, and nothing is below it. */
export function isBelow(version: string, other: string): boolean {
  const [a, b] = [numbersOf(version), numbersOf(other)];
  const differences = a.map((number, index) => number - (b[index] ?? NaN));
  return (differences.find((difference) => difference !== 0) ?? 0) < 0;
}

export function minorSeries(version: string): string {
  return numbersOf(version).slice(0, 2).join('.');
}

function numbersOf(version: string): number[] {
  return SYNTAX.exec(version)?.slice(1).map(Number) ?? [];
}

import { checkFormat, type Finding, type Path, problem } from '../../../kit/index.ts';
import type { Topology } from '../topology.ts';

export type Rule = (topology: Topology) => Iterable<Finding>;
export type UpdateRule = (topology: Topology, old: Topology) => Iterable<Finding>;

export const pravegaPath = (...rest: Path): Path => ['spec', 'pravega', ...rest];
export const optionPath = (key: string): Path => pravegaPath('options', key);

/** The schema cannot check these names, because empty text stands for none. */
export function checkName(name: string | undefined, path: Path): Iterable<Finding> {
  return name ? checkFormat(name, 'objectName', path) : [];
}

export function checkOneLine(text: string, path: Path, whole: string): Iterable<Finding> {
  return /[\n\r\0]/.test(text) ? [problem(path, `must be one line, as it becomes part of ${whole}`, 'UnsafeText')] : [];
}

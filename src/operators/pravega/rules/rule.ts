import { type Finding, formats, type Path, problem } from '../../../kit/index.ts';
import type { Topology } from '../topology.ts';

export type Rule = (topology: Topology) => Iterable<Finding>;
export type UpdateRule = (topology: Topology, old: Topology) => Iterable<Finding>;

export const pravegaPath = (...rest: Path): Path => ['spec', 'pravega', ...rest];
export const optionPath = (key: string): Path => pravegaPath('options', key);

/** The schema cannot check these names, because empty text stands for none. */
export function* checkName(name: string | undefined, path: Path): Iterable<Finding> {
  if (name && !formats.objectName.test(name))
    yield problem(path, `must be ${formats.objectName.expected}`, 'BadFormat');
}

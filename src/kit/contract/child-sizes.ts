import { toJson } from '../base/exact-json.ts';
import { problem, type Problem } from '../base/findings.ts';
import type { Path } from '../base/json.ts';
import { LARGEST_CHILD_BYTES, lastAppliedBytes } from '../kube/last-applied.ts';
import { type KubeObject, ObjectSet } from '../kube/objects.ts';
import type { Operator } from './operator.ts';
import type { AnyParent } from './parent.ts';

const SMALL_SPEC_LENGTH = 8 * 1024;
/** Each child comes back in the next request at over twice its size, and that must fit as well. */
const LARGEST_TOTAL_MIB = 16;

/** Unless a kind repeats one field for each item of another, such a spec fills no child, and none need be measured. */
export function isSmallSpec(spec: object): boolean {
  return toJson(spec).length < SMALL_SPEC_LENGTH;
}

/** `path` is the field that fills `child`. */
export function tooLarge(path: Path, child: KubeObject): Problem {
  const [size, limit] = [Math.ceil(lastAppliedBytes(child) / 1024), LARGEST_CHILD_BYTES / 1024];
  return problem(
    path,
    `makes ${child.kind} ${child.metadata.name} ${size} KiB as JSON; a child can be ${limit} KiB`,
    'TooLarge',
  );
}

/** Denies a spec whose first sync could never be answered or applied. `parent` is defaulted, and breaks no rule. */
export function childSizeProblems({ definition, settings }: Operator, parent: AnyParent): Problem[] {
  if (definition.children === undefined || isSmallSpec(parent.spec)) return [];
  const nothing = new ObjectSet();
  const input = { parent, children: nothing, related: nothing, observed: undefined, now: new Date(0), settings };
  let total = 0;
  for (const child of definition.plan(input).children) {
    const bytes = lastAppliedBytes(child);
    if (bytes > LARGEST_CHILD_BYTES) return [tooLarge(['spec'], child)];
    total += bytes;
    if (total > LARGEST_TOTAL_MIB * 2 ** 20) {
      return [problem(['spec'], `makes children of more than ${LARGEST_TOTAL_MIB} MiB in all`, 'TooLarge')];
    }
  }
  return [];
}

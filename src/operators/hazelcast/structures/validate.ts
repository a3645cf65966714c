import { type Finding, formats, problem, sameJson, valueAt, warning } from '../../../kit/index.ts';
import { checkLiteral } from '../config-file.ts';
import { frozenChanges, hasApplied, nameInHazelcast, type StructureKind } from './kind.ts';
import type { CommonSpec, Structure } from './schema.ts';

export function* checkSpec(kind: StructureKind, spec: CommonSpec): Iterable<Finding> {
  yield* checkLiteral(spec.name, ['spec', 'name']);
  yield* checkLiteral(spec.userCodeNamespace, ['spec', 'userCodeNamespace']);
  yield* kind.rules?.(spec) ?? [];
}

export function* validate(kind: StructureKind, structure: Structure, old: Structure | undefined): Iterable<Finding> {
  const { spec } = structure;
  if (old !== undefined && isFrozen(old)) yield* checkChanges(kind, structure, old);
  yield* checkSpec(kind, spec);
  for (const path of kind.enterpriseFields?.(spec) ?? []) {
    const message =
      'is not supported with this value, which needs Hazelcast Enterprise; nothing is sent while it is set';
    yield warning(path, message, 'UnsupportedField');
  }
  if (!formats.serviceName.test(spec.hazelcastResourceName)) {
    yield warning(
      ['spec', 'hazelcastResourceName'],
      'can match no Hazelcast, whose name is a DNS-1035 label',
      'AvailabilityRisk',
    );
  }
}

function* checkChanges(kind: StructureKind, structure: Structure, old: Structure): Iterable<Finding> {
  const frozen = frozenChanges(kind, structure.spec, old.spec);
  if (kind.editing === undefined) {
    if (frozen.length > 0) yield problem(['spec'], 'Forbidden: cannot be updated', 'Immutable');
    return;
  }
  for (const key of frozen) yield problem(['spec', key], 'cannot be updated once the members have it', 'Immutable');
  // A member applies an edit to the one map of exactly that name.
  const name = nameInHazelcast(structure);
  if (name !== 'default' && !name.includes('*')) return;
  for (const key of kind.editing.fields) {
    if (sameJson(valueAt(structure.spec, [key]), valueAt(old.spec, [key]))) continue;
    yield problem(['spec', key], 'cannot be updated in a definition that stands for many maps', 'Immutable');
  }
}

/** By the old object alone: the same update could drop the annotation from the new one. */
function isFrozen(old: Structure): boolean {
  return hasApplied(old) || old.status?.state === 'Persisting' || old.status?.state === 'Success';
}

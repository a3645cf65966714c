import { type Finding, formats, problem, warning } from '../../../kit/index.ts';
import { checkLiteral } from '../config-file.ts';
import { hasApplied, sameSpec, type StructureKind } from './kind.ts';
import type { CommonSpec, Structure } from './schema.ts';

export function* checkSpec(kind: StructureKind, spec: CommonSpec): Iterable<Finding> {
  yield* checkLiteral(spec.name, ['spec', 'name']);
  yield* checkLiteral(spec.userCodeNamespace, ['spec', 'userCodeNamespace']);
  yield* kind.rules?.(spec) ?? [];
}

export function* validate(kind: StructureKind, { spec }: Structure, old: Structure | undefined): Iterable<Finding> {
  if (old !== undefined && isFrozen(old) && !sameSpec(kind, spec, old.spec)) {
    yield problem(['spec'], 'Forbidden: cannot be updated', 'Immutable');
  }
  yield* checkSpec(kind, spec);
  if (!formats.serviceName.test(spec.hazelcastResourceName)) {
    yield warning(
      ['spec', 'hazelcastResourceName'],
      'can match no Hazelcast, whose name is a DNS-1035 label',
      'AvailabilityRisk',
    );
  }
}

/** By the old object alone: the same update could drop the annotation from the new one. */
function isFrozen(old: Structure): boolean {
  return hasApplied(old) || old.status?.state === 'Persisting' || old.status?.state === 'Success';
}

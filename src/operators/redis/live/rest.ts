// What the last sync's status says of how closely this one must look.
import { isTerminating, type SyncInput, valueAt } from '../../../kit/index.ts';
import type { Spec } from '../defaults.ts';
import type { Status } from '../schema.ts';

type Parent = SyncInput<Spec, Status>['parent'];

const AT_REST = { Ready: 'True', Progressing: 'False', Degraded: 'False' };

export const isEdited = ({ metadata, status }: Parent): boolean =>
  valueAt(status, ['observedGeneration']) !== metadata.generation;

export function isAtRest(parent: Parent): boolean {
  const conditions = parent.status?.conditions ?? [];
  const isQuiet = Object.entries(AT_REST).every(
    ([wanted, value]) => conditions.find(({ type }) => type === wanted)?.status === value,
  );
  return isQuiet && !isEdited(parent) && !isTerminating(parent);
}

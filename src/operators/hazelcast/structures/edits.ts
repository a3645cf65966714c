// What the status remembers of a kind that can be edited. The annotation cannot: it is a separate write, and comes last.
import { containerStatus, hashOf, type Pod } from '../../../kit/index.ts';
import { MEMBER_CONTAINER } from '../names.ts';
import { appliedSpec, comparable, type StructureKind } from './kind.ts';
import type { CommonSpec, Status, Structure } from './schema.ts';

function specHash(spec: CommonSpec): string {
  return hashOf(comparable(spec));
}

/** Whether the spec differs from the last one that the members were to have. */
export function hasNewEdit(kind: StructureKind, parent: Structure): boolean {
  if (kind.editing === undefined) return false;
  const applied = appliedSpec(kind, parent);
  const known = parent.status?.specHash ?? (applied && specHash(applied));
  return known !== undefined && known !== specHash(parent.spec);
}

/** From then on, members hold an earlier definition of that name, and refuse the present one. */
export function wasEdited(kind: StructureKind, parent: Structure): boolean {
  return parent.status?.edited === true || hasNewEdit(kind, parent);
}

/** A member that starts just after an edit may read the file as it was before, so each new one gets the edit too. */
export function membersHash(members: readonly Pod[]): string {
  return hashOf(members.map((pod) => [pod.metadata.uid, containerStatus(pod, MEMBER_CONTAINER)?.restartCount ?? 0]));
}

export function withEditRecord(kind: StructureKind, parent: Structure, status: Status): Status {
  if (kind.editing === undefined) return status;
  const isAccepted = status.state === 'Persisting' || status.state === 'Success';
  const edited = isAccepted ? wasEdited(kind, parent) : parent.status?.edited;
  return {
    ...status,
    specHash: isAccepted ? specHash(parent.spec) : parent.status?.specHash,
    edited: edited === true || undefined,
    membersHash: edited === true && status.state === 'Success' ? status.membersHash : undefined,
  };
}

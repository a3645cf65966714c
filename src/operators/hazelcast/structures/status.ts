import {
  type EffectResult,
  type Hold,
  listBriefly,
  type Outcome,
  type PlanInput,
  secrets,
} from '../../../kit/index.ts';
import { readConfig } from '../config-file.ts';
import { APPLIED_ANNOTATION, CONFIG_FILE, VENDOR_FINALIZER } from '../names.ts';
import type { Settings } from '../settings.ts';
import { withEditRecord } from './edits.ts';
import { appliedText, type StructureKind } from './kind.ts';
import { isPersisted } from './persisted.ts';
import type { CommonSpec, Status, Structure } from './schema.ts';
import type { Delivery, SendEffect } from './send.ts';

export type Input = PlanInput<CommonSpec, Status, undefined, Settings>;

export const RESYNC_SECONDS = { persisting: 1, retry: 5, refused: 60 };

const PROGRESS = { Pending: 0, Failed: 0, Persisting: 1, Success: 2, Terminating: 3 };

function isInSecret(status: Status | undefined): boolean {
  return status?.state === 'Persisting' || status?.state === 'Success';
}

/** Leaving Persisting would take a definition that the members have out of the Secret. */
export function waiting({ status }: Structure, message: string): Status {
  return isInSecret(status) ? { ...status, state: 'Persisting', message } : { state: 'Pending', message };
}

/** The last step of every answer. */
export function outcomeOf(kind: StructureKind, input: Input, wanted: Outcome<Status>): Outcome<Status> {
  const { parent } = input;
  const status = yieldsToVendor(input, wanted.status)
    ? (parent.status ?? {})
    : withEditRecord(kind, parent, wanted.status);
  if (wanted.status.state !== 'Success') return { ...wanted, status };
  // On every sync, as it is a separate write that can be lost.
  return { status, annotations: { [APPLIED_ANNOTATION]: appliedText(kind, parent.spec) } };
}

/** The vendor's controller writes this status too. Moving it only forward keeps the two from undoing each other. */
function yieldsToVendor({ parent: { metadata, status }, settings }: Input, { state = 'Pending' }: Status): boolean {
  if (settings.mode !== 'vendor' || !metadata.finalizers?.includes(VENDOR_FINALIZER)) return false;
  return status?.state !== undefined && (state === 'Terminating' || PROGRESS[state] <= PROGRESS[status.state]);
}

export function settle(
  kind: StructureKind,
  planned: Outcome<Status>,
  [result]: readonly EffectResult<SendEffect>[],
  input: Input,
): Outcome<Status> {
  if (result?.effect.type !== 'send-definition' || result.outcome === 'skipped') return planned;
  if (result.outcome === 'done') {
    const outcome = afterVisits(kind, input, result.value as Delivery[]);
    return outcomeOf(kind, input, { ...outcome, status: { ...outcome.status, ...result.effect.edit } });
  }
  const status = waiting(input.parent, `Could not send to the members: ${result.cause}`);
  return outcomeOf(kind, input, { status, resyncAfter: RESYNC_SECONDS.retry });
}

function afterVisits(kind: StructureKind, { parent, related }: Input, visits: readonly Delivery[]): Outcome<Status> {
  const memberStatuses = Object.fromEntries(
    visits.map(({ pod, member, failure }) => [member?.uuid ?? pod, failure === undefined ? 'Success' : 'Failed']),
  );
  const at = (state: Status['state'], message: string, resyncAfter: number): Outcome<Status> => ({
    status: { state, message, memberStatuses },
    resyncAfter,
  });
  const refused = visits.find(({ isRefusal }) => isRefusal);
  if (refused?.failure !== undefined) {
    return at('Failed', `Member ${refused.pod} refused the ${kind.kind}: ${refused.failure}`, RESYNC_SECONDS.refused);
  }
  const failures = visits.flatMap(({ pod, failure }) => (failure === undefined ? [] : [`${pod}: ${failure}`]));
  if (failures.length > 0) {
    const state = isInSecret(parent.status) ? 'Persisting' : 'Pending';
    return at(state, `Not every member has the ${kind.kind}: ${listBriefly(failures)}`, RESYNC_SECONDS.retry);
  }
  const cluster = parent.spec.hazelcastResourceName;
  const secret = related.get(secrets, cluster);
  if (secret === undefined) return at('Failed', `Secret ${cluster} is missing`, RESYNC_SECONDS.retry);
  const config = readConfig(secret);
  if (config === undefined) {
    return at('Failed', `Secret ${cluster} has no readable ${CONFIG_FILE}`, RESYNC_SECONDS.retry);
  }
  const early = visits.flatMap(({ pod, result = [] }) => (result.length > 0 ? [`${pod} (${result.join(', ')})`] : []));
  if (early.length > 0) {
    const cause = `The ${kind.kind} was in use before it was defined`;
    const message = `${cause}, so some settings act only once these members restart: ${listBriefly(early)}`;
    return at('Persisting', message, RESYNC_SECONDS.refused);
  }
  if (isPersisted(kind, parent, config)) return { status: { state: 'Success' } };
  return at('Persisting', `Waiting for the ${kind.kind} to appear in Secret ${cluster}`, RESYNC_SECONDS.persisting);
}

/** A pause keeps the state, which is what keeps the definition in the Secret. */
export function heldStatus(stored: Status, { reason, message }: Hold): Status {
  const { specHash, edited } = stored;
  return reason === 'Paused' ? { ...stored, message } : { state: 'Failed', message, specHash, edited };
}

// Volumes are read one by one: as related objects, Metacontroller would have to watch every volume in the cluster.
import {
  type LiveAccess,
  type PersistentVolume,
  type PersistentVolumeClaim,
  persistentVolumes,
  type SyncInput,
  withDeadline,
} from '../../../kit/index.ts';
import type { Spec } from '../defaults.ts';
import { POD_NAME_ANNOTATION } from '../names.ts';
import type { Status } from '../schema.ts';
import { boundClaims } from '../shared/volumes.ts';
import { isAtRest, isEdited } from './rest.ts';

const DEADLINE_MS = 2000;
const VOLUMES_A_TURN = 3;
const TURN_MS = 10_000;
const MIN_TURNS_AT_REST = 6;

/** By the name of its PVC. One that cannot be read is left out. */
export async function readVolumes(
  input: SyncInput<Spec, Status>,
  live: LiveAccess,
): Promise<Map<string, PersistentVolume>> {
  const entries = claimsInTurn(input).map(async ({ metadata, spec }) => {
    const read = withDeadline(DEADLINE_MS, () => live.get(persistentVolumes, spec?.volumeName ?? ''));
    const volume = await read.catch(() => undefined);
    return volume === undefined ? [] : [[metadata.name, volume] as const];
  });
  return new Map((await Promise.all(entries)).flat());
}

/** All after an edit. Otherwise the new ones and a few others, so that a sync's calls do not grow with the cluster. */
function claimsInTurn(input: SyncInput<Spec, Status>): PersistentVolumeClaim[] {
  const { parent, now } = input;
  const claims = boundClaims(input);
  if (isEdited(parent)) return claims;
  const turns = Math.max(Math.ceil(claims.length / VOLUMES_A_TURN), isAtRest(parent) ? MIN_TURNS_AT_REST : 1);
  const turn = Math.floor(now.getTime() / TURN_MS) % turns;
  return claims.filter(({ metadata }, index) => !metadata.annotations?.[POD_NAME_ANNOTATION] || index % turns === turn);
}

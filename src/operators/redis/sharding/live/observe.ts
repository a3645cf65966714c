import {
  listedAccess,
  type LiveAccess,
  type PersistentVolumeClaim,
  safeMessage,
  type SyncInput,
  withDeadline,
} from '../../../../kit/index.ts';
import { boundClaims } from '../../shared/volumes.ts';
import type { Spec } from '../../defaults.ts';
import { volumesOf } from '../../live/observe.ts';
import { withMember } from '../../live/session.ts';
import { labelsOf, POD_NAME_ANNOTATION } from '../../names.ts';
import type { Answer, Observed } from '../../observations.ts';
import type { Status } from '../../schema.ts';
import { readAcl } from '../../shared/access-commands.ts';
import type { NodeInfo } from '../observations.ts';
import { groupsOf } from '../shards.ts';
import { readNode } from './replies.ts';

const DEADLINE_MS = 2500;
const VOLUMES_A_TURN = 3;
const TURN_MS = 10_000;

/** Asks every pod at once. One that fails or is slow is merely silent. */
export async function observeShards(input: SyncInput<Spec, Status>, live: LiveAccess): Promise<Observed> {
  const listed = listedAccess(live, labelsOf(input.parent.metadata.name, 'redis', 'cluster'));
  const running = [...groupsOf(input).values()]
    .flatMap(({ members }) => members)
    .filter(({ pod }) => pod?.status?.podIP !== undefined);
  const answers = running.map(async (member): Promise<[string, Answer<NodeInfo>]> => {
    const talk = (signal: AbortSignal): Promise<NodeInfo> =>
      withMember({ input, live: { ...listed, signal } }, 'redis', member, async (send) => {
        const [info, acl] = await Promise.all([readNode(send), readAcl(send)]);
        return { ...info, acl };
      });
    try {
      return [member.name, { info: await withDeadline(DEADLINE_MS, talk) }];
    } catch (error) {
      live.noteError?.(error);
      return [member.name, { failure: safeMessage(error) }];
    }
  });
  const [nodes, volumes] = await Promise.all([Promise.all(answers), volumesOf(claimsInTurn(input), live)]);
  return { servers: new Map(), sentinels: new Map(), nodes: new Map(nodes), volumes };
}

/** Those that are new, and a few of the others, so that the calls of a settled sync do not grow with the cluster. */
function claimsInTurn(input: SyncInput<Spec>): PersistentVolumeClaim[] {
  const claims = boundClaims(input);
  const turn = Math.floor(input.now.getTime() / TURN_MS) % Math.ceil(claims.length / VOLUMES_A_TURN);
  return claims.filter(
    ({ metadata }, index) =>
      !metadata.annotations?.[POD_NAME_ANNOTATION] || Math.floor(index / VOLUMES_A_TURN) === turn,
  );
}

import {
  KeelhookError,
  listedAccess,
  type LiveAccess,
  safeMessage,
  type SyncInput,
  withDeadline,
} from '../../../../kit/index.ts';
import type { Spec } from '../../defaults.ts';
import { askMember } from '../../live/session.ts';
import { readVolumes } from '../../live/volumes.ts';
import { labelsOf } from '../../names.ts';
import type { Answer, Observed } from '../../observations.ts';
import type { Status } from '../../schema.ts';
import { readAcl } from '../../shared/access-commands.ts';
import type { NodeInfo } from '../observations.ts';
import { groupsOf } from '../shards.ts';
import { readNode } from './replies.ts';

const DEADLINE_MS = 2500;

/** Asks every pod at once. One that fails or is slow is merely silent. */
export async function observeShards(input: SyncInput<Spec, Status>, live: LiveAccess): Promise<Observed> {
  const listed = listedAccess(live, labelsOf(input.parent.metadata.name, 'redis', 'cluster'));
  const running = [...groupsOf(input).values()]
    .flatMap(({ members }) => members)
    .filter(({ pod }) => pod?.status?.podIP !== undefined);
  const answers = running.map(async (member): Promise<[string, Answer<NodeInfo>]> => {
    const talk = (signal: AbortSignal): Promise<NodeInfo> =>
      askMember({ input, live: { ...listed, signal } }, 'redis', member, async (send) => {
        const [info, acl] = await Promise.all([readNode(send), readAcl(send)]);
        return { ...info, acl };
      });
    try {
      return [member.name, { info: await withDeadline(DEADLINE_MS, talk) }];
    } catch (error) {
      live.noteError?.(error);
      const hasTimedOut = error instanceof KeelhookError && error.code === 'DeadlineExceeded';
      return [member.name, { failure: safeMessage(error), hasTimedOut }];
    }
  });
  const [nodes, volumes] = await Promise.all([Promise.all(answers), readVolumes(input, live)]);
  return { servers: new Map(), sentinels: new Map(), nodes: new Map(nodes), volumes };
}

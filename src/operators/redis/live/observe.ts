import { type LiveAccess, safeMessage, type SyncInput, withDeadline } from '../../../kit/index.ts';
import { internalPasswordsOf } from '../children/internal-passwords.ts';
import type { Spec } from '../defaults.ts';
import { isLegacy } from '../legacy.ts';
import { groupOf, type Member } from '../members.ts';
import type { Component } from '../names.ts';
import type { Answer, Observed } from '../observations.ts';
import type { Status } from '../schema.ts';
import { readAcl } from '../shared/access-commands.ts';
import type { Send } from './connection.ts';
import type { LegacyPod } from './replies.ts';
import { readSentinel } from './sentinel-replies.ts';
import { readServer } from './server-replies.ts';
import { askMember } from './session.ts';
import { readVolumes } from './volumes.ts';

const DEADLINE_MS = 2000;
/** For a pod that is not Ready while the master is being deleted: the switchover must not wait for one that is loading. */
const HURRIED_MS = 250;

/** Asks every pod at once. One that fails or is slow is merely silent. */
export async function observe(input: SyncInput<Spec, Status>, live: LiveAccess): Promise<Observed> {
  const [master] = input.parent.status?.redis?.masters ?? [];
  const isHurried = groupOf(input, 'redis').members.some(({ name, isLeaving }) => name === master && isLeaving);
  const deadlineFor = ({ name, isUp }: Member): number =>
    isHurried && !isUp && name !== master ? HURRIED_MS : DEADLINE_MS;
  const ask = async <Info>(
    component: Component,
    read: (send: Send, legacy?: LegacyPod) => Promise<Info>,
  ): Promise<Map<string, Answer<Info>>> => {
    const running = groupOf(input, component).members.filter(({ pod }) => pod?.status?.podIP !== undefined);
    const entries = running.map(async (member): Promise<[string, Answer<Info>]> => {
      const talk = (signal: AbortSignal): Promise<Info> =>
        askMember({ input, live: { ...live, signal } }, component, member, (send) =>
          isLegacy(member) ? read(send, { passwords: internalPasswordsOf(input) }) : withAcl(read(send), send),
        );
      try {
        return [member.name, { info: await withDeadline(deadlineFor(member), talk) }];
      } catch (error) {
        live.noteError?.(error);
        return [member.name, { failure: safeMessage(error) }];
      }
    });
    return new Map(await Promise.all(entries));
  };
  const [servers, sentinels, volumes] = await Promise.all([
    ask('redis', readServer),
    ask('sentinel', (send, legacy) => readSentinel(send, input.parent.metadata.name, legacy)),
    readVolumes(input, live),
  ]);
  return { servers, sentinels, volumes };
}

async function withAcl<Info>(reading: Promise<Info>, send: Send): Promise<Info> {
  const [info, acl] = await Promise.all([reading, readAcl(send)]);
  return { ...info, acl };
}

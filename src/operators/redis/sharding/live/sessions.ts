// Connections for effects. They stay open together, which shows that each IP still belongs to its pod.
import type { Send } from '../../live/connection.ts';
import { type Access, refusal, withMember } from '../../live/session.ts';
import { memberNamed } from '../../live/targets.ts';
import { identityOf, type NodeRef, stateOf } from '../effects.ts';
import { placeIn } from '../names.ts';
import type { NodeInfo } from '../observations.ts';
import { readNode } from './replies.ts';

export interface Session {
  readonly send: Send;
  readonly info: NodeInfo;
  readonly ip: string;
  readonly shard: number;
}

/** The first node is read last, so that the least time passes before it gets its commands. */
export function withNodes<T>(
  access: Access,
  refs: readonly NodeRef[],
  use: (sessions: Session[]) => Promise<T>,
): Promise<T> {
  const ref = refs.at(-1);
  if (ref === undefined) return use([]);
  const member = memberNamed(access, 'redis', ref.pod);
  return withMember(access, 'redis', member, async (send) => {
    const info = await readNode(send);
    if (identityOf(info) !== ref.identity || (ref.state ?? stateOf(info)) !== stateOf(info))
      throw refusal(`${ref.pod} has changed since it was observed`);
    const shard = placeIn(ref.pod, access.input.parent.metadata.name)?.shard ?? 0;
    const session = { send, info, ip: member.pod?.status?.podIP ?? '', shard };
    return withNodes(access, refs.slice(0, -1), (others) => use([...others, session]));
  });
}

/** In one write, so that the server runs them with nothing in between. */
export function sendTogether(send: Send, commands: readonly (readonly (string | number)[])[]): Promise<unknown> {
  return Promise.all(commands.map((command) => send(...command.map(String))));
}

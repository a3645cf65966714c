// The one effect of a data structure: handing its definition to the running members.
import {
  type Effect,
  isBelow,
  KeelhookError,
  type KubeObject,
  type LiveAccess,
  type PodTarget,
  secrets,
  type SyncInput,
  textAt,
} from '../../../kit/index.ts';
import { type Visit, visitMembers } from '../members.ts';
import { DEFAULT_CLUSTER_NAME } from '../names.ts';
import type { TlsMaterial } from '../protocol/connection.ts';
import { Refusal } from '../protocol/responses.ts';
import type { Settings } from '../settings.ts';
import { nameInHazelcast, type StructureKind } from './kind.ts';
import type { CommonSpec, Status } from './schema.ts';

export interface SendEffect extends Effect {
  readonly type: 'send-definition';
  readonly hazelcastUid: string;
  readonly clusterName: string;
  readonly tls?: { readonly secretName: string; readonly isMutual: boolean };
  readonly targets: readonly PodTarget[];
  /** The UUIDs of the members that have it already. A pod's UUID is only known once it has been visited. */
  readonly accepted: readonly string[];
  /** Set once the definition has been edited. */
  readonly edit?: { readonly membersHash: string };
}

/** Its `result` has the fields that are not in effect, because the member had opened the structure before. */
export type Delivery = Visit<string[] | undefined>;

const SEND_DEADLINE_MS = 5000;

/** The Hazelcast may be the vendor's, so nothing about its shape is assumed. */
export function sendEffect(hazelcast: KubeObject, targets: readonly PodTarget[], accepted: string[]): SendEffect {
  const secretName = textAt(hazelcast, 'spec', 'tls', 'secretName');
  const isMutual = textAt(hazelcast, 'spec', 'tls', 'mutualAuthentication') !== 'None';
  return {
    type: 'send-definition',
    hazelcastUid: hazelcast.metadata.uid ?? '',
    clusterName: textAt(hazelcast, 'spec', 'clusterName') ?? DEFAULT_CLUSTER_NAME,
    tls: secretName === undefined ? undefined : { secretName, isMutual },
    targets,
    accepted,
  };
}

export async function send(
  kind: StructureKind,
  { hazelcastUid, clusterName, tls, targets, accepted, edit }: SendEffect,
  input: SyncInput<CommonSpec, Status, Settings>,
  live: LiveAccess,
): Promise<Delivery[]> {
  const { parent, settings } = input;
  const endpoint = { port: settings.clientPort, clusterName, tls: tls && (await readTls(tls, live)) };
  const round = { hazelcastUid, targets, endpoint, deadlineMs: SEND_DEADLINE_MS };
  const name = nameInHazelcast(parent);
  const request = kind.request(name, parent.spec);
  return visitMembers(round, input, live, async (session) => {
    const { member, ask } = session;
    // An older member ignores the field on the wire, but would not start with it in its file.
    if (parent.spec.userCodeNamespace !== undefined && isBelow(member.version, '5.4.0')) {
      throw new Refusal(`spec.userCodeNamespace needs Hazelcast 5.4, and this member runs ${member.version}`);
    }
    try {
      if (!accepted.includes(member.uuid)) await ask(request);
    } catch (error) {
      // After an edit, the member holds an earlier form of this very definition.
      if (edit === undefined || !(error instanceof Refusal)) throw error;
    }
    return kind.editing?.apply(name, parent.spec, session);
  });
}

async function readTls(
  { secretName, isMutual }: NonNullable<SendEffect['tls']>,
  live: LiveAccess,
): Promise<TlsMaterial> {
  const data = (await live.get(secrets, secretName))?.data ?? {};
  const read = (key: string): string => {
    const value = data[key];
    if (value !== undefined) return Buffer.from(value, 'base64').toString();
    throw new KeelhookError('NotFound', `key ${key} of the Secret in the Hazelcast's spec.tls.secretName is missing`);
  };
  const cert = read('tls.crt');
  const ca = 'ca.crt' in data ? [cert, read('ca.crt')] : [cert];
  return isMutual ? { ca, cert, key: read('tls.key') } : { ca };
}

// What a plan can ask of the nodes of a cluster.
import type { Effect } from '../../../kit/index.ts';
import type { Node } from './nodes.ts';
import type { NodeInfo } from './observations.ts';
import { type Slots, slotsText } from './slots.ts';

/** A node as it was observed. No command is sent once any node of an effect has changed. */
export interface NodeRef {
  readonly pod: string;
  readonly identity: string;
  /** Absent where only its identity matters. */
  readonly state?: string;
}

type Action =
  /** Makes it a master that serves, with these slots beside its own. `epoch` is for one that has met no other. */
  | { readonly type: 'lead'; readonly slots: Slots; readonly epoch: number }
  /** These four involve the second node too. */
  | { readonly type: 'meet' | 'replicate' | 'switchOver' | 'copyFunctions' }
  /** From the first node to the second. */
  | { readonly type: 'moveSlots'; readonly slots: Slots }
  | { readonly type: 'forgetNodes'; readonly ids: readonly string[] }
  | { readonly type: 'closeSlots'; readonly slots: readonly number[] }
  /** Tells the first node that the second has these slots. */
  | { readonly type: 'nameOwner'; readonly slots: readonly number[] }
  | { readonly type: 'resetNode' | 'bar' | 'cancelMove' };

/** It acts on the first of `nodes`. Reading them all again also shows that they were not observed in mid-change. */
export type NodeEffect = Effect & Action & { readonly nodes: readonly NodeRef[] };

export const isNodeEffect = (effect: Effect): effect is NodeEffect => 'nodes' in effect;

export const identityOf = ({ runId, id }: NodeInfo): string => `${runId} ${id}`;

export function stateOf(info: NodeInfo): string {
  const { role, masterId, isStopping, slots, openSlots, migration } = info;
  // A replica's agent releases it at any moment.
  const isHeld = role === 'master' && info.isHeld;
  return [role, masterId, isHeld, isStopping, migration.isActive, openSlots.length, slotsText(slots)].join(' ');
}

/** Optional, so that one shard's trouble does not hold up another's repair. */
export function onNodes(action: Action, nodes: readonly Node[], announce?: Effect['announce']): NodeEffect {
  const isLoose = action.type === 'meet' || action.type === 'forgetNodes';
  const refs = [...new Set(nodes)].map(({ name, info }) => ({
    pod: name,
    identity: identityOf(info),
    state: isLoose ? undefined : stateOf(info),
  }));
  return { ...action, nodes: refs, optional: true, announce };
}

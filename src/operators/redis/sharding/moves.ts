// One move of slots at a time. It is stored in the status before it begins, so that any later sync can finish it.
import { emitEvent, secondsSince, timestamp } from '../../../kit/index.ts';
import type { Input } from '../observations.ts';
import { nextMove, whyNoRoom } from './balance.ts';
import { keepsKeysInCrash } from './durability.ts';
import { type NodeEffect, onNodes } from './effects.ts';
import { agreesOn, knows } from './membership.ts';
import { jobProgress, moveJob, type MoveProgress, type Transfer } from './move-job.ts';
import { isGoing, isOpenMaster, type Node } from './nodes.ts';
import type { MoveStatus } from './schema.ts';
import { BATCH } from './scripts/move.ts';
import type { Shard } from './shards.ts';
import {
  common,
  countOf,
  has,
  lowest,
  overlap,
  type Range,
  type Slots,
  slotsIn,
  slotsText,
  union,
  without,
} from './slots.ts';
import type { Topology } from './topology.ts';

/** Each attempt costs a fork or a pod. */
const RETRY_SECONDS = 5;

export interface MoveContext {
  readonly input: Input;
  readonly topology: Topology;
  /** Of the shards that have one that serves. */
  readonly masters: ReadonlyMap<Shard, Node>;
  /** Every shard that has or gets slots has its master, and all its replicas replicate. */
  readonly isHealthy: boolean;
  /** No rollout or change of TLS is due, and no stranger is in the cluster. */
  readonly mayBegin: boolean;
}

export interface Moving extends MoveProgress {
  /** Why scaling in is held. */
  readonly noRoom?: string;
  /** The servers whose full volumes hold the next move. */
  readonly full?: readonly Node[];
}

const masterOf = ({ masters }: MoveContext, index: number): Node | undefined =>
  [...masters].find(([shard]) => shard.index === index)?.[1];

export function movingOf(context: MoveContext): Moving {
  const { input, topology } = context;
  const running = runningMove(context);
  if (running !== undefined) return running;
  const stored = input.parent.status?.move;
  const unfinished = interrupted(stored, context) ?? leftBehind(context);
  if (unfinished !== undefined) return advance(unfinished, context);
  const closings = topology.nodes.filter(({ info }) => info.openSlots.length > 0).map(closing);
  if (closings.length > 0 && context.isHealthy) return { status: stored, effects: closings };
  if (!context.isHealthy || !context.mayBegin || topology.shape.shards === 0) return { effects: [] };
  return newMove(context);
}

function newMove(context: MoveContext): Moving {
  const { topology } = context;
  const noRoom = whyNoRoom(context.masters, topology.shape.shards);
  const next = noRoom === undefined ? nextMove(topology.shards, topology.shape.shards) : undefined;
  const full = topology.shards.find(({ index }) => index === next?.to)?.nodes.filter(({ info }) => info.isVolumeFull);
  if (full?.length) return { effects: [], full };
  const move = next && described(next.to, next.slots, context);
  return move ? advance(move, context) : { effects: [], noRoom };
}

function closing(node: Node): NodeEffect {
  return onNodes({ type: 'closeSlots', slots: node.info.openSlots.map(({ slot }) => slot) }, [node]);
}

/** While servers or a Job are at work, nothing else is decided. */
function runningMove({ input, topology }: MoveContext): Moving | undefined {
  const status = input.parent.status?.move;
  const byJob = jobProgress(input);
  if (byJob !== undefined) return byJob;
  const active = topology.nodes.filter(({ info }) => info.migration.isActive);
  if (active.length === 0) return undefined;
  // It would go on trying, also with a source that has been replaced.
  const failing = active.filter(
    ({ info }) => info.migration.command === 'MIGRATION' && info.migration.error !== undefined,
  );
  return {
    status,
    effects: failing.map((node) => onNodes({ type: 'cancelMove' }, [node])),
    trouble: failing[0]?.info.migration.error,
  };
}

function remainingOf({ from, to, slots }: MoveStatus, { topology }: MoveContext): Slots {
  const { claims = [], slots: all = [] } = topology.shards.find(({ index }) => index === to) ?? {};
  return without(slotsIn(slots), from === to ? (claims[0]?.slots ?? []) : all);
}

/**
 * Only a Job can leave keys on both sides. It goes from the lowest slot up, so that is in the lowest batch that is left,
 * even if a failover has lost the marks. The rest is planned anew, as the spec may have changed.
 */
function interrupted(stored: MoveStatus | undefined, context: MoveContext): MoveStatus | undefined {
  if (stored?.method !== 'Job' || stored.attemptTime === undefined) return undefined;
  const slots = lowest(remainingOf(stored, context), BATCH);
  return slots.length > 0 ? { ...stored, slots: slotsText(slots) } : undefined;
}

/** Half-moved slots that the status has no record of, or slots that a replaced master still has. */
function leftBehind(context: MoveContext): MoveStatus | undefined {
  for (const [shard, master] of context.masters) {
    const { id } = master.info;
    const marked = context.topology.nodes.flatMap((node) =>
      node.info.openSlots.filter(({ slot, direction, peerId }) =>
        direction === 'importing'
          ? node === master
          : has(node.info.slots, slot) && (peerId === id || shard.nodes.some(({ info }) => info.id === peerId)),
      ),
    );
    const halfMoved = without(union(marked.map(({ slot }): Range => [slot, slot])), shard.slots);
    const slots = halfMoved.length > 0 ? halfMoved : (shard.claims[1]?.slots ?? []);
    const move = slots.length > 0 ? described(shard.index, slots, context) : undefined;
    if (move !== undefined) return { ...move, method: 'Job' };
  }
  return undefined;
}

function described(to: number, wanted: Slots, context: MoveContext): MoveStatus | undefined {
  const source = context.topology.claims.find(({ slots }) => overlap(slots, wanted));
  if (source?.place === undefined) return undefined;
  const commands = [source.node, masterOf(context, to)].map((node) => node?.info.migration.command);
  const method = commands[0] !== undefined && commands[0] === commands[1] ? 'Atomic' : 'Job';
  return { from: source.place.shard, to, slots: slotsText(common(wanted, source.slots)), method };
}

function advance(move: MoveStatus, context: MoveContext): Moving {
  const { parent, now } = context.input;
  const stored = parent.status?.move;
  if (stored?.to !== move.to || stored.slots !== move.slots || stored.method !== move.method)
    return { status: move, effects: [] };
  const waiting = { status: stored, effects: [] };
  const transfer = transferOf(stored, context);
  if (transfer === undefined || !keepsKeysInCrash(transfer.target, context.topology)) return waiting;
  const { source, target, slots } = transfer;
  // Clients may be missing the keys of a half-moved slot, so that cannot wait for the rest to recover.
  const isHalfMoved = [source, target].some(({ info }) => info.openSlots.some(({ slot }) => has(slots, slot)));
  if (isHalfMoved) return begin(stored, { ...transfer, replicas: 0 }, context);
  if (!context.isHealthy || !isAgreed(context)) return waiting;
  const trouble = stored.attemptTime && (source.info.migration.error ?? target.info.migration.error);
  const isDue = (secondsSince(stored.attemptTime, now) ?? Infinity) >= RETRY_SECONDS;
  return { ...(isDue ? begin(stored, transfer, context) : waiting), trouble };
}

/** What is left of a move, if both its ends serve and know each other. */
function transferOf(move: MoveStatus, context: MoveContext): Transfer | undefined {
  const { claims, shards } = context.topology;
  const remaining = remainingOf(move, context);
  const [claim, target] = [claims.find(({ slots }) => overlap(slots, remaining)), masterOf(context, move.to)];
  if (claim?.node === undefined || target === undefined) return undefined;
  const source = claim.node;
  if (!isOpenMaster(source) || [source, target].some(isGoing) || !knows(source, target) || !knows(target, source))
    return undefined;
  const { size = 1 } = shards.find(({ index }) => index === move.to) ?? {};
  return { source, target, slots: common(remaining, claim.slots), replicas: size - 1 };
}

/** A node with an older list of slots could talk the target out of its new ones, and the target would delete their keys. */
function isAgreed({ topology, masters }: MoveContext): boolean {
  const inUse = topology.shards.filter(({ isWanted, mayHaveKeys }) => isWanted || mayHaveKeys);
  const owners = inUse.flatMap((shard) => masters.get(shard) ?? []);
  return inUse.flatMap(({ nodes }) => nodes).every((node) => owners.every((master) => agreesOn(node, master)));
}

function begin(move: MoveStatus, transfer: Transfer, { input }: MoveContext): Moving {
  const { source, target, slots } = transfer;
  const status = { ...move, attemptTime: timestamp(input.now) };
  const done = emitEvent(
    'Normal',
    'MovingSlots',
    `Moving ${countOf(slots)} slots from shard ${move.from} to shard ${move.to}`,
  );
  if (move.method === 'Job') {
    const functions = target.info.slots.length === 0 ? [onNodes({ type: 'copyFunctions' }, [source, target])] : [];
    return { status, job: moveJob(input.parent, transfer), effects: [...functions, ...namingOwner(transfer), done] };
  }
  const announce = { done, failed: emitEvent('Warning', 'SlotMoveFailed', 'It is tried again') };
  return { status, effects: [onNodes({ type: 'moveSlots', slots }, [source, target], announce)] };
}

/**
 * A node ignores what it hears of a slot that it is importing. So after the source's failover the slot has no owner
 * there, and the target refuses its keys with CLUSTERDOWN.
 */
function namingOwner({ source, target, slots }: Transfer): NodeEffect[] {
  const unknown = without(slots, target.info.table.get(source.info.id)?.slots ?? []);
  const importing = target.info.openSlots.map(({ slot }) => slot).filter((slot) => has(unknown, slot));
  return importing.length > 0 ? [onNodes({ type: 'nameOwner', slots: importing }, [target, source])] : [];
}

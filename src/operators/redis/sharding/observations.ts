import type { Acl } from '../shared/acl.ts';
import type { Position } from './position.ts';
import type { Slots } from './slots.ts';

/** One line of CLUSTER NODES: what one node believes of another, or of itself. */
export interface Entry {
  readonly id: string;
  /** Empty once another node has answered at its address. */
  readonly ip: string;
  readonly busPort: number;
  readonly hostname: string;
  readonly isMaster: boolean;
  readonly masterId: string | undefined;
  readonly epoch: number;
  readonly slots: Slots;
  /** It has not answered for the node timeout. */
  readonly isFailing: boolean;
  readonly isConnected: boolean;
}

/** A slot whose keys are being moved one by one. */
export interface OpenSlot {
  readonly slot: number;
  readonly direction: 'migrating' | 'importing';
  readonly peerId: string;
}

export interface Migration {
  /** The command by which it moves slots atomically, if it has one. */
  readonly command: 'MIGRATESLOTS' | 'MIGRATION' | undefined;
  readonly isActive: boolean;
  /** Why the latest one failed. */
  readonly error: string | undefined;
}

/** What a server in cluster mode says of itself, once it has loaded its data. */
export interface NodeInfo extends Pick<Entry, 'id' | 'busPort' | 'masterId' | 'epoch' | 'slots'> {
  /** Changes with each start. */
  readonly runId: string;
  readonly version?: string;
  readonly role: 'master' | 'slave';
  /**
   * It lists itself as a master, but still follows one, and so takes no writes. A wrong message about a failover does
   * that to a replica, and no command undoes it.
   */
  readonly hasTwoRoles: boolean;
  readonly currentEpoch: number;
  /** By id, every node that it knows, itself included. */
  readonly table: ReadonlyMap<string, Entry>;
  readonly openSlots: readonly OpenSlot[];
  readonly migration: Migration;
  /** False while it answers clients with CLUSTERDOWN. */
  readonly isClusterOk: boolean;
  /** It takes no writes and admits no replica, as every server does from its start. */
  readonly isHeld: boolean;
  readonly isStopping: boolean;
  /** A replica that has caught up since it started, and so holds every write that all replicas confirmed. */
  readonly isSynced: boolean;
  /** The IP that a replica copies from. */
  readonly followsIp: string | undefined;
  readonly followsPort?: number;
  readonly isLinkUp: boolean;
  /** How long a replica has not heard from its master. */
  readonly silentSeconds: number;
  /** The DNS names of the replicas that are connected to it. */
  readonly replicas: readonly string[];
  readonly keys: number;
  /** The error that a write to it would get, if it is a master. */
  readonly refusal: 'MISCONF' | 'NOREPLICAS' | 'OOM' | undefined;
  readonly isSaveFailing: boolean;
  readonly replicationId: string;
  readonly offset: number;
  /** `undefined` if it has no data, or none that can be traced. */
  readonly position: Position | undefined;
  readonly nodeTimeoutSeconds: number;
  /** In bytes: what counts against `max`, the part of that which its keys take, and maxmemory or 0. */
  readonly memory: { readonly used: number; readonly data: number; readonly max: number };
  readonly isVolumeFull: boolean;
  readonly acl?: Acl;
}

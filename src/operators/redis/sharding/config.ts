// The directives and scripts of a server in cluster mode. None depends on the number of shards or servers.
import { type Extras, libraryScript } from '../scripts/library.ts';
import { tlsScript } from '../scripts/tls.ts';
import { agentScript } from './scripts/agent.ts';
import { NODE_FILE, SHARD_LIBRARY } from './scripts/library.ts';
import { PRE_STOP_SCRIPT } from './scripts/pre-stop.ts';
import { PROBE_SCRIPT, runScript } from './scripts/run.ts';

export const SHARD_DEFAULT_LINES = [
  'cluster-node-timeout 15000',
  'cluster-preferred-endpoint-type hostname',
  // One shard that is down should not take the others with it.
  'cluster-require-full-coverage no',
  // A shard's replicas seldom arrive together, so there is none to wait for.
  'repl-diskless-sync-delay 0',
];

export const SHARD_FIXED_LINES = [
  'cluster-enabled yes',
  `cluster-config-file ${NODE_FILE}`,
  ...['port', 'tls-port', 'bus-port'].map((port) => `cluster-announce-${port} 0`),
  'cluster-allow-replica-migration no',
  // A node file is saved at each change. With older data beside it, a server would own slots whose keys it lacks.
  'appendonly yes',
];

/** What run.sh and the agent set, and the port of the bus. */
export const SET_AT_START =
  /^(?:min-replicas-(?:to-write|max-lag)|cluster-(?:replica-no-failover|port)|cluster-announce-(?:ip|hostname))$/;

export function shardScripts(extras: Extras): Record<string, string> {
  return {
    'library.sh': libraryScript(extras),
    'shard.sh': SHARD_LIBRARY,
    'run.sh': runScript(extras),
    'probe.sh': PROBE_SCRIPT,
    'agent.sh': agentScript(extras),
    'pre-stop.sh': PRE_STOP_SCRIPT,
    ...(extras.hasTls && { 'tls.sh': tlsScript('tls-replication', 'tls-cluster') }),
  };
}

const REDIS = 'operators/redis';

/**
 * What `--without` changes in the built code as it is loaded, to show that the simulation can fail.
 * Each change is a file, a piece of code that it holds once, and the replacement.
 */
export const SAFEGUARDS = {
  'uid-precondition': [['hooks/perform.js', 'uid: precondition(effect.uid)', 'uid: undefined']],
  'version-precondition': [['hooks/perform.js', 'resourceVersion: value }', '}']],
  'finalize-last': [['hooks/pipeline.js', 'finalized: finalized && allDone', 'finalized']],
  'parked-boot': [[`${REDIS}/scripts/run.js`, "'replicaof 127.0.0.1 0'", '']],
  // A lone master counts no offset, and the highest offset wins whatever its history.
  descent: [
    [`${REDIS}/scripts/agent.js`, 'psync ? -1', 'ping'],
    [
      `${REDIS}/replication/election/cold-start.js`,
      'bestOf(all, situation);',
      "choose(all.toSorted((a, b) => b.info.history.offset - a.info.history.offset)[0], 'its offset');",
    ],
  ],
  // Neither the checkpoint nor the priority says that a replica has fallen behind, and it is not compared with the master.
  'known-behind': [
    [`${REDIS}/replication/election/takeover.js`, '!checkpoint.replicas.includes(name)', 'false'],
    [`${REDIS}/replication/election/takeover.js`, '!wasCutOffEarlier(server, last, situation)', 'true'],
    [`${REDIS}/replication/election/takeover.js`, 'newestOf(holders,', 'newestOf(candidates,'],
    [`${REDIS}/replication/decide/replication.js`, 'master.info.refusal !== undefined', 'true'],
    [`${REDIS}/scripts/agent.js`, 'stand_down "$named went on', ': "$named went on'],
  ],
  'default-cannot-steer': [[`${REDIS}/config/users.js`, "'-slaveof -replicaof'", "''"]],
  'replica-user': [[`${REDIS}/scripts/run.js`, "'masteruser ", "'# "]],
  // The recorded master stands against its successor, unless sentinels are heard to name that one.
  'successor-wins': [
    [
      `${REDIS}/replication/election/contest.js`,
      'const hasGoneOn =',
      "if (former === situation.recorded && role === 'master' && successor !== appointed) return former;\nconst hasGoneOn =",
    ],
  ],
  'no-liveness-probe': [
    [`${REDIS}/children/pod.js`, 'livenessProbe: isServer', 'livenessProbe: false'],
    [`${REDIS}/scripts/run.js`, 'sentinel:ready)', 'redis:live) [ "$(ask ping)" = PONG ] ;;\n  sentinel:ready)'],
  ],
  'save-status': [[`${REDIS}/live/server-replies.js`, "=== 'err'", "=== 'never'"]],
  'force-master': [[`${REDIS}/replication/election/forced.js`, 'force.isStopped', 'true']],
  'closed-start': [[`${REDIS}/sharding/scripts/run.js`, 'user $replica_user off', 'user $replica_user on']],
  'shard-user': [[`${REDIS}/sharding/scripts/library.js`, "replicaUser('${shard##*-}')", 'replicaUser(0)']],
  'newest-volume': [
    [`${REDIS}/sharding/election.js`, 'const master = preferred ??', 'const master = owner?.node ?? preferred ??'],
  ],
  'all-masters': [[`${REDIS}/sharding/roles.js`, "info.role === 'master') : []", 'info.slots.length > 0) : []']],
  'name-owner': [[`${REDIS}/sharding/moves.js`, '...namingOwner(transfer), ', '']],
  'discard-event': [[`${REDIS}/replication/plan.js`, '...discardEvents(state, status),', '']],
};

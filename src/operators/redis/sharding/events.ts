import { emitEvent, type EventEffect, findCondition } from '../../../kit/index.ts';
import { FORCE_MASTER_ANNOTATION } from '../names.ts';
import type { Status } from '../schema.ts';
import { switchoverEvents } from '../shared/switchover-request.ts';
import type { State } from './state.ts';

const WARNINGS = [
  ...['AmbiguousHistory', 'ForeignNode', 'DataDoesNotFit', 'VolumeFull', 'SavesFailing', 'UnsavedData'],
  ...['CertificateInvalid', 'ValueRefused'],
];

/** For what the status is about to show for the first time. */
export function eventsOf({ input: { parent }, access }: State, status: Status): EventEffect[] {
  const stored = parent.status;
  const warnings = status.conditions
    .filter(
      ({ type, reason = '' }) =>
        WARNINGS.includes(reason) && findCondition(stored?.conditions, type)?.reason !== reason,
    )
    .map(({ reason = '', message = '' }) => emitEvent('Warning', reason, message));
  const changes = (status.shards ?? []).flatMap(({ index, master }) => {
    const before = stored?.shards?.find((shard) => shard.index === index)?.master;
    return before && master && before !== master
      ? emitEvent('Normal', 'MasterChanged', `${master} replaced ${before} as the master of its shard`)
      : [];
  });
  const { forcedMaster } = status.redis;
  const isIgnored = forcedMaster?.outcome === 'Ignored' && stored?.redis?.forcedMaster?.pod !== forcedMaster.pod;
  const ignored = `${FORCE_MASTER_ANNOTATION} has no effect, as it names no pod of a shard that waits for a master. Remove it before you use it again`;
  return [
    ...warnings,
    ...changes,
    ...(isIgnored ? [emitEvent('Warning', 'ForceMasterIgnored', ignored)] : []),
    ...switchoverEvents(parent, status.switchover),
    ...access.events,
  ];
}

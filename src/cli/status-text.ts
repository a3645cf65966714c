import type { Summary } from '../admin/operate/resource.ts';
import { secondsSince } from '../kit/contract/conditions.ts';
import { printable } from './output.ts';
import type { RedisDetails } from './redis-details.ts';

type Cell = string | number | undefined;

export function describeFleet(items: readonly Summary[], now: Date): string {
  if (items.length === 0) return 'There are no resources';
  const rows = items.map(({ namespace, kind, name, state, created, message, warnings }) => ({
    ...{ NAMESPACE: namespace, KIND: kind, NAME: name, STATE: state, AGE: age(created, now) },
    MESSAGE: [message, ...warnings].filter(Boolean).join('. '),
  }));
  return table(rows);
}

export function describeResource(view: RedisDetails, now: Date): string {
  const { kind, namespace, name, state, message, warnings, nextBackup, certificateExpiry } = view;
  const heading = [
    `${kind} ${namespace === undefined ? '' : `${namespace}/`}${name}: ${state}`,
    message,
    ...warnings.map((warning) => `Warning: ${warning}`),
    nextBackup && `Next backup: ${nextBackup}`,
    certificateExpiry && `The certificate expires: ${certificateExpiry}`,
  ];
  const members = view.members.map(({ name: POD, role, state: STATE, lag, restarts, created, node }) => ({
    ...{ POD, ROLE: role, STATE, LAG: lag && `${lag.bytes} B, ${lag.seconds} s` },
    ...{ RESTARTS: restarts, AGE: age(created, now), NODE: node },
  }));
  const shards = (view.shards ?? []).map(({ index, master: MASTER, slotCount, slots }) => ({
    ...{ SHARD: `${name}-shard-${index}`, MASTER, SLOTS: slotCount, RANGES: slots },
  }));
  const rollout = view.rollout.map((workload) => ({
    WORKLOAD: `${workload.kind}/${workload.name}`,
    READY: `${workload.ready}/${workload.replicas}`,
    'UP-TO-DATE': `${workload.updated}/${workload.replicas}`,
  }));
  const backups = (view.backups ?? []).map((backup) => ({
    ...{ BACKUP: backup.name, PHASE: backup.phase, KEYS: backup.keys, BYTES: backup.size },
    ...{ AGE: age(backup.created, now), MESSAGE: backup.phase === 'Completed' ? undefined : backup.message },
  }));
  const events = view.events.map((event) => ({
    ...{ EVENT: event.reason, TYPE: event.type, AGE: age(event.time, now), MESSAGE: event.message },
  }));
  const lines = heading.flatMap((line) => (line ? printable(line) : []));
  return [lines.join('\n'), ...[shards, members, rollout, backups, events].map(table)].filter(Boolean).join('\n\n');
}

/** A column with nothing in it is left out, and so is a table. */
function table(rows: readonly Readonly<Record<string, Cell>>[]): string {
  const columns = Object.keys(rows[0] ?? {})
    .map((title) => [title, ...rows.map((row) => printable(String(row[title] ?? '')))])
    .filter(([, ...cells]) => cells.some(Boolean))
    .map((cells) => {
      const width = cells.reduce((widest, cell) => Math.max(widest, cell.length), 0);
      return cells.map((cell) => cell.padEnd(width));
    });
  const line = (_: string, index: number): string =>
    columns
      .map((cells) => cells[index])
      .join('   ')
      .trimEnd();
  return (columns[0] ?? []).map(line).join('\n');
}

function age(time: string | undefined, now: Date): string | undefined {
  const seconds = secondsSince(time, now);
  if (seconds === undefined) return undefined;
  const units = [
    ['d', 86_400],
    ['h', 3600],
    ['m', 60],
  ] as const;
  const [unit, length] = units.find(([, size]) => seconds >= 2 * size) ?? ['s', 1];
  return `${Math.max(0, Math.floor(seconds / length))}${unit}`;
}

import { setTimeout as sleep } from 'node:timers/promises';
import { detailsOf } from '../admin/operate/details.ts';
import { passingCause } from '../admin/operate/follow.ts';
import { read, type ResourceRef, summarize, type Summary } from '../admin/operate/resource.ts';
import type { AdminConnection } from '../cluster/admin-connection.ts';
import { KeelhookError } from '../kit/base/errors.ts';
import { toJson } from '../kit/base/exact-json.ts';
import { compareText } from '../kit/base/json.ts';
import type { Operator } from '../kit/contract/operator.ts';
import { hasApiStatus } from '../kit/kube/cluster.ts';
import { type AnyObject, sameType } from '../kit/kube/objects.ts';
import { redisBackups, redisClusters } from '../operators/redis/backup/names.ts';
import { connect, placed, resourceNamed, type ResourceFlags } from './cluster.ts';
import type { ReportFormat } from './output.ts';
import { type RedisDetails, withRedisDetails } from './redis-details.ts';
import { operatorNamed } from './selection.ts';
import { describeFleet, describeResource } from './status-text.ts';

const WATCH_MS = 2000;
const CLEAR_SCREEN = '\x1b[H\x1b[2J';

export interface StatusFlags extends ResourceFlags {
  readonly allNamespaces?: boolean;
  readonly watch?: boolean;
  readonly output: ReportFormat;
}

type View = RedisDetails | { readonly items: readonly Summary[] };

export async function showStatus(
  all: readonly Operator[],
  text: string | undefined,
  flags: StatusFlags,
): Promise<void> {
  const resource = text?.includes('/') ? resourceNamed(all, text) : undefined;
  if (resource && flags.allNamespaces)
    throw new KeelhookError('InvalidConfiguration', 'one resource is in one namespace; give -n in place of -A');
  const kinds = resource === undefined && text !== undefined ? [operatorNamed(all, text)] : fleetKinds(all);
  const isJson = flags.output === 'json';
  const connection = await connect(flags);
  const look = async (): Promise<View> => {
    if (resource) return viewOf(placed(resource, connection, flags), connection);
    return { items: (await fleetOf(connection, kinds, flags.namespace)).map(({ parent }) => summarize(parent)) };
  };
  const describe = (view: View): string => {
    if (isJson) return toJson(view, flags.watch ? undefined : 2);
    return 'items' in view ? describeFleet(view.items, new Date()) : describeResource(view, new Date());
  };
  const first = await look();
  process.stdout.write(`${describe(first)}\n`);
  if (flags.watch !== true) return;
  const heading = process.stdout.isTTY ? `${CLEAR_SCREEN}Using the context ${connection.description}\n` : '\n';
  await watch(first, look, (view) => process.stdout.write(`${isJson ? '' : heading}${describe(view)}\n`));
}

async function watch(first: View, look: () => Promise<View>, show: (view: View) => void): Promise<void> {
  let last = toJson(first);
  // The reader of a pipe may leave, as `head` does.
  while (process.stdout.writable) {
    await sleep(WATCH_MS);
    const view = await look().catch(passingCause);
    if (toJson(view) === last) continue;
    last = toJson(view);
    if (typeof view === 'string') console.error(`keelhook: ${view}`);
    else show(view);
  }
}

/** A schedule keeps hundreds of backups, and its cluster's row says when they fail. */
export function fleetKinds(all: readonly Operator[]): Operator[] {
  return all.filter(({ decorates, type }) => decorates === undefined && !sameType(type, redisBackups));
}

export async function fleetOf(
  { api }: AdminConnection,
  kinds: readonly Operator[],
  namespace: string | undefined,
): Promise<{ operator: Operator; parent: AnyObject }[]> {
  const lists = kinds
    .filter(({ type }) => namespace === undefined || !type.clusterScoped || kinds.length === 1)
    .map(async (operator) => {
      const parents = await api.list(operator.type, operator.type.clusterScoped ? undefined : namespace);
      return parents.map((parent) => ({ operator, parent: parent as AnyObject }));
    });
  const results = await Promise.allSettled(lists);
  const refusals = results.flatMap((result) => (result.status === 'rejected' ? [result.reason as Error] : []));
  // The standard roles cover only the kinds that are installed, and RBAC refuses the others before it looks for them.
  const [failure] = refusals.filter((error) => refusals.length === results.length || !hasApiStatus(error, 403));
  if (failure !== undefined) {
    if (namespace === undefined && hasApiStatus(failure, 403)) failure.message += ', or give -n';
    throw failure;
  }
  for (const { message } of refusals) warnOnce(message);
  const keyOf = ({ parent: { kind, metadata } }: { parent: AnyObject }): string =>
    [metadata.namespace, kind, metadata.name].join(' ');
  return results
    .flatMap((result) => (result.status === 'fulfilled' ? result.value : []))
    .sort((a, b) => compareText(keyOf(a), keyOf(b)));
}

const warned = new Set<string>();

function warnOnce(message: string): void {
  if (!warned.has(message)) console.error(`warning: ${message}`);
  warned.add(message);
}

async function viewOf(ref: ResourceRef, connection: AdminConnection): Promise<RedisDetails> {
  const parent = await read(ref);
  const details = await detailsOf(ref, parent);
  return sameType(parent, redisClusters) ? withRedisDetails(details, parent, connection) : details;
}

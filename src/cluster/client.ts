import { parseOrNothing } from '../kit/base/exact-json.ts';
import { listAt, textAt } from '../kit/base/json.ts';
import { ApiError, type Change, type Cluster, ignoring, type ListQuery, type ObjectRef } from '../kit/kube/cluster.ts';
import { type KubeObject, type ResourceType, selectorText, splitApiVersion } from '../kit/kube/objects.ts';
import { type Event, events } from '../kit/kube/resources.ts';
import { isNameFor } from '../kit/schema/formats.ts';
import type { ApiRequest, Kubeconfig, Send } from './connection.ts';

export function isInCluster(): boolean {
  return process.env.KUBERNETES_SERVICE_HOST !== undefined;
}

/** Uses the given kubeconfig, or else the pod's service account. Loads and dials nothing until its first call. */
export function lazyCluster(kubeconfig: Kubeconfig | undefined, { keepAlive = true } = {}): Cluster {
  let connection: Send | undefined;
  const send: Send = async (request, signal) => {
    const { openConnection } = await import('./connection.ts');
    connection ??= openConnection(kubeconfig, keepAlive);
    return connection(request, signal);
  };
  return { ...clusterOver(send), keepsConnections: keepAlive };
}

function clusterOver(send: Send): Cluster {
  const call = async (request: ApiRequest, signal: AbortSignal): Promise<string> => {
    const { status, body } = await send(request, signal);
    if (status < 200 || status > 299) throw refusal(status, body);
    return body;
  };
  return {
    async get<T extends KubeObject>(ref: ObjectRef<T>, signal: AbortSignal): Promise<T | undefined> {
      const body = await call({ method: 'GET', path: objectPath(ref) }, signal).catch(ignoring(404));
      return body === undefined ? undefined : (JSON.parse(body) as T);
    },
    async list<T extends KubeObject>(query: ListQuery<T>, signal: AbortSignal): Promise<T[]> {
      const search = new URLSearchParams({ labelSelector: selectorText(query.labels) });
      const body = await call({ method: 'GET', path: `${collectionPath(query)}?${search.toString()}` }, signal);
      const { apiVersion, kind } = query.resource;
      // The items of a list of a built-in kind do not name it.
      return (JSON.parse(body) as { items: T[] }).items.map((item) => ({ ...item, apiVersion, kind }));
    },
    async create(ref, object, signal): Promise<void> {
      await call({ method: 'POST', path: collectionPath(ref), body: object }, signal);
    },
    async patch(ref, change, signal): Promise<void> {
      const path = objectPath(ref) + (ref.subresource === undefined ? '' : `/${ref.subresource}`);
      await call(patchRequest(path, change), signal);
    },
    async delete(ref, signal): Promise<void> {
      const body = { preconditions: { uid: ref.uid }, propagationPolicy: 'Background' };
      await call({ method: 'DELETE', path: objectPath(ref), body }, signal);
    },
    async syncErrors({ namespace, uid }, signal): Promise<Event[]> {
      const query = new URLSearchParams({ fieldSelector: `reason=SyncError,involvedObject.uid=${uid}` });
      const path = `${pathOf(events, segment(events, namespace))}?${query.toString()}`;
      return listAt(parseOrNothing(await call({ method: 'GET', path }, signal)), ['items']) as Event[];
    },
  };
}

export function patchRequest(path: string, change: Change): ApiRequest {
  const [body, format] = 'merge' in change ? [change.merge, 'merge'] : [change.operations, 'json'];
  return { method: 'PATCH', path, body, contentType: `application/${format}-patch+json` };
}

export function pathOf({ apiVersion, plural }: ResourceType, namespace?: string, name?: string): string {
  const root = splitApiVersion(apiVersion).group === '' ? 'api' : 'apis';
  return ['', root, apiVersion, namespace && `namespaces/${namespace}`, plural, name]
    .filter((part) => part !== undefined)
    .join('/');
}

function collectionPath({ resource, namespace }: Omit<ObjectRef, 'name'>): string {
  return pathOf(resource, resource.clusterScoped === true ? undefined : segment(resource, namespace));
}

function objectPath(ref: ObjectRef): string {
  return `${collectionPath(ref)}/${segment(ref.resource, ref.name)}`;
}

/** Names come from users' specs. An empty one would address the whole collection, and `..` its parent. */
function segment(resource: ResourceType, name: string): string {
  if (!isNameFor(resource, name)) throw new ApiError(404, 'no object can have that name');
  return encodeURIComponent(name);
}

/** A schema error quotes the offending value, which may be a secret, so of those only the fields are repeated. */
export function refusal(status: number, body: string, lead = ''): ApiError {
  const answer = parseOrNothing(body);
  const message = textAt(answer, 'message') ?? '';
  const fields = listAt(answer, ['details', 'causes']).flatMap((cause) => textAt(cause, 'field') ?? []);
  const isSafe = ![400, 422, 500].includes(status) || /(?:admission|calling|conversion) webhook/.test(message);
  const shown = isSafe ? message : status === 500 ? beforeAnyValue(message) : '';
  const policy = /ValidatingAdmissionPolicy '[-.a-z0-9]+'/.exec(message)?.[0];
  const invalid = fields[0] === undefined ? '' : `: ${fields[0]} is invalid`;
  const brief = policy === undefined ? invalid : `: denied by ${policy}`;
  const cause = shown === '' ? brief : `: ${shown.slice(0, 500)}`;
  return new ApiError(status, `${lead}the API server answered ${status}${cause}`, fields);
}

/** Most internal errors are about etcd, but one about a patch that cannot be decoded repeats a part of it. */
function beforeAnyValue(message: string): string {
  const start = message.search(/["'`{[|&]|\bgot\b/);
  return start === -1 ? message : `${message.slice(0, start)}...`;
}

import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { withDeadline } from '../kit/base/deadline.ts';
import { KeelhookError } from '../kit/base/errors.ts';
import { type Change, ignoring } from '../kit/kube/cluster.ts';
import { builtInType, type KubeObject, type ResourceType, selectorText } from '../kit/kube/objects.ts';
import { isInCluster, patchRequest, pathOf, refusal } from './client.ts';
import { type ApiRequest, type ApiResponse, connectionTo, loadConfig, type Send } from './connection.ts';

const CALL_DEADLINE_MS = 30_000;
const PAGE_SIZE = 100;

interface Page<T> {
  readonly items: readonly T[];
  readonly metadata: { readonly continue?: string };
}

/** What a person's commands ask of an API server. Without a namespace, a call is about the whole cluster. */
export class AdminApi {
  readonly #send: Send;
  /** The kubeconfig's context, for telling the user which cluster this is. */
  readonly context: string;

  constructor(send: Send, context: string) {
    this.#send = send;
    this.context = context;
  }

  /** Any status is an answer. */
  send(request: ApiRequest): Promise<ApiResponse> {
    return withDeadline(CALL_DEADLINE_MS, (signal) => this.#send(request, signal));
  }

  get<T extends KubeObject>(type: ResourceType<T>, name: string, namespace?: string): Promise<T | undefined> {
    return this.#call<T>({ method: 'GET', path: pathOf(type, namespace, name) }, `read ${type.kind} ${name}`).catch(
      ignoring(404),
    );
  }

  /** Empty for a kind that the cluster does not serve. */
  async list<T extends KubeObject>(
    type: ResourceType<T>,
    namespace?: string,
    labels: Record<string, string> = {},
    fields: Record<string, string> = {},
  ): Promise<T[]> {
    const selectors = { labelSelector: selectorText(labels), fieldSelector: selectorText(fields) };
    const found: T[] = [];
    let next = '';
    do {
      const query = new URLSearchParams({ ...selectors, limit: String(PAGE_SIZE), continue: next });
      const path = `${pathOf(type, namespace)}?${query.toString()}`;
      const page = await this.#call<Page<T>>({ method: 'GET', path }, `list ${type.plural}`).catch(ignoring(404));
      found.push(...(page?.items ?? []).map((item) => ({ ...item, apiVersion: type.apiVersion, kind: type.kind })));
      next = page?.metadata.continue ?? '';
    } while (next !== '');
    return found;
  }

  create<T>(type: ResourceType, body: object): Promise<T> {
    return this.#call({ method: 'POST', path: pathOf(type), body }, `create a ${type.kind}`);
  }

  /** Server-side apply of one of Kubernetes' or Metacontroller's kinds, taking over the fields that others have set. */
  apply(object: KubeObject): Promise<unknown> {
    const type = builtInType(object.apiVersion, object.kind);
    const { namespace, name } = object.metadata;
    const path = `${pathOf(type, namespace, name)}?fieldManager=keelhook&force=true`;
    const request = { method: 'PATCH', path, body: object, contentType: 'application/apply-patch+yaml' } as const;
    return this.#call(request, `apply ${type.kind} ${name}`);
  }

  patch<T extends KubeObject>(
    type: ResourceType<T>,
    { metadata }: KubeObject,
    change: Change,
    isDryRun = false,
  ): Promise<T> {
    const path = pathOf(type, metadata.namespace, metadata.name) + (isDryRun ? '?dryRun=All' : '');
    return this.#call(patchRequest(path, change), `change ${type.kind} ${metadata.name}`);
  }

  async delete(type: ResourceType, { metadata: { namespace, name, uid } }: KubeObject): Promise<void> {
    const request = {
      method: 'DELETE',
      path: pathOf(type, namespace, name),
      body: { preconditions: { uid } },
    } as const;
    await this.#call(request, `delete ${type.kind} ${name}`).catch(ignoring(404));
  }

  async #call<T>(request: ApiRequest, purpose: string): Promise<T> {
    const { status, body } = await this.send(request);
    if (status >= 200 && status <= 299) return JSON.parse(body) as T;
    throw refusal(status, body, `cannot ${purpose}: `);
  }
}

/** Finds the cluster as kubectl does. */
export function connectAdmin(kubeconfig: string | undefined, context: string | undefined): AdminApi {
  const fail = (cause: string): KeelhookError => new KeelhookError('InvalidConfiguration', cause);
  // The library would fall back on a port of localhost.
  const hasDefault = Boolean(process.env.KUBECONFIG) || existsSync(join(homedir(), '.kube', 'config')) || isInCluster();
  if (kubeconfig === undefined && !hasDefault)
    throw fail('there is no kubeconfig; give --kubeconfig, or set KUBECONFIG');
  const config = loadConfig(kubeconfig, 'loadFromDefault');
  if (context !== undefined && !config.getContextObject(context))
    throw fail(`the kubeconfig has no context "${context}"`);
  if (context !== undefined) config.setCurrentContext(context);
  return new AdminApi(connectionTo(config), config.getCurrentContext());
}

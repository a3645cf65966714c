import { setTimeout as sleep } from 'node:timers/promises';
import { withDeadline } from '../kit/base/deadline.ts';
import { type Change, ignoring } from '../kit/kube/cluster.ts';
import { builtInType, type KubeObject, type ResourceType, selectorText } from '../kit/kube/objects.ts';
import { patchRequest, pathOf, refusal } from './client.ts';
import type { ApiRequest, ApiResponse, Send } from './connection.ts';

const CALL_DEADLINE_MS = 30_000;
const PAGE_SIZE = 100;
const MAX_RETRIES = 10;
const MAX_RETRY_SECONDS = 30;

interface Page<T> {
  readonly items: readonly T[];
  readonly metadata: { readonly continue?: string };
}

/** What a person's commands ask of an API server. Without a namespace, a call is about the whole cluster. */
export class AdminApi {
  readonly #send: Send;
  readonly #deadlineMs: number;

  constructor(send: Send, deadlineMs = CALL_DEADLINE_MS) {
    this.#send = send;
    this.#deadlineMs = deadlineMs;
  }

  /** Any status is an answer. A busy server has not acted on what it refused with 429, so that is sent again. */
  async send(request: ApiRequest): Promise<ApiResponse> {
    for (let retries = 0; ; retries++) {
      const answer = await withDeadline(this.#deadlineMs, (signal) => this.#send(request, signal));
      if (answer.status !== 429 || retries === MAX_RETRIES) return answer;
      const seconds = Number(answer.headers?.['retry-after']);
      await sleep(1000 * (seconds >= 0 ? Math.min(seconds, MAX_RETRY_SECONDS) : 1));
    }
  }

  get<T extends KubeObject>(type: ResourceType<T>, name: string, namespace?: string): Promise<T | undefined> {
    return this.#call<T>({ method: 'GET', path: pathOf(type, namespace, name) }, `read ${type.kind} ${name}`).catch(
      ignoring(404),
    );
  }

  /** Empty for a kind that the cluster does not serve. `labels` may be the text of any selector. */
  async list<T extends KubeObject>(
    type: ResourceType<T>,
    namespace?: string,
    labels: Record<string, string> | string = {},
    fields: Record<string, string> = {},
  ): Promise<T[]> {
    const labelSelector = typeof labels === 'string' ? labels : selectorText(labels);
    const selectors = { labelSelector, fieldSelector: selectorText(fields) };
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

  create<T>(type: ResourceType, body: object, namespace?: string): Promise<T> {
    return this.#call({ method: 'POST', path: pathOf(type, namespace), body }, `create a ${type.kind}`);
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

  /** The body of a successful answer. `purpose` completes "cannot ...". */
  async text(request: ApiRequest, purpose: string): Promise<string> {
    const { status, body } = await this.send(request);
    if (status >= 200 && status <= 299) return body;
    const error = refusal(status, body, `cannot ${purpose}: `);
    error.message += remedyFor(error.message);
    throw error;
  }

  async #call<T>(request: ApiRequest, purpose: string): Promise<T> {
    return JSON.parse(await this.text(request, purpose)) as T;
  }
}

const FORBIDDEN = /cannot (\w+) resource "([^"/]+)(\/[^"]+)?" in API group "([^"]*)"(?: in the namespace "([^"]+)")?/;

/** The rule that RBAC misses, if that is why a request was refused. */
export function remedyFor(message: string): string {
  const [, verb, plural = '', subresource = '', group = '', namespace] = FORBIDDEN.exec(message) ?? [];
  if (verb === undefined) return '';
  const role = namespace === undefined ? 'a ClusterRole' : `a Role in the namespace ${namespace}`;
  return `. Ask an administrator for ${role} with --verb=${verb} --resource=${plural}${group && `.${group}`}${subresource}`;
}

// Finds the route of a request and answers it, where no app around us does.
import { KeelhookError } from '../kit/base/errors.ts';
import { toJson } from '../kit/base/exact-json.ts';
import type { BodyReader } from './body-reader.ts';
import {
  type Handle,
  JSON_TYPE,
  newExchange,
  recordCall,
  refuse,
  requireToken,
  type RouteGroup,
  type Runtime,
} from './calls.ts';

/** What answers a request, and the guards on the way to it. */
export interface Endpoint extends Omit<RouteGroup, 'routes'> {
  readonly handle: Handle;
}

/** All that one port, or one handler, serves. */
export interface RouteTable {
  readonly groups: readonly RouteGroup[];
  readonly otherwise: Endpoint;
}

export interface Incoming {
  readonly method: string;
  /** As in the request line. */
  readonly url: string;
  readonly authorization: string | undefined;
  readonly receive: (bodies: BodyReader) => Promise<Buffer>;
}

export interface Answer {
  readonly status: number;
  readonly headers: Record<string, string | string[]>;
  readonly text: string;
}

export type Router = (incoming: Incoming) => Promise<Answer>;

export function createRouter(runtime: Runtime, table: RouteTable, prefix = ''): Router {
  const find = finder(table, prefix);
  return async ({ method, url, authorization, receive }) => {
    const { tokens, bodies, isRecorded, handle } = find(method === 'HEAD' ? 'GET' : method, url);
    const exchange = newExchange();
    const { headers } = exchange;
    let text: string;
    try {
      requireToken(tokens, authorization);
      if (bodies !== undefined) exchange.body = await receive(bodies);
      const payload = await handle(exchange);
      text = typeof payload === 'string' ? payload : toJson(payload);
      headers['content-type'] ??= typeof payload === 'string' ? 'text/plain; charset=utf-8' : JSON_TYPE;
    } catch (error) {
      text = toJson(refuse(exchange, error));
      headers['content-type'] = JSON_TYPE;
    }
    headers['content-length'] = String(Buffer.byteLength(text));
    if (isRecorded) recordCall(runtime, exchange, exchange.status);
    return { status: exchange.status, headers, text };
  };
}

function finder({ groups, otherwise }: RouteTable, prefix: string): (method: string, url: string) => Endpoint {
  const endpoints = new Map<string, Endpoint>();
  for (const { routes, ...guards } of groups) {
    for (const { method, path, handle } of routes) endpoints.set(`${method} ${prefix}${path}`, { ...guards, handle });
  }
  const wildcards = [...endpoints].filter(([key]) => key.endsWith('/*'));
  return (method, url) => {
    const path = pathOf(url);
    if (path === undefined) return { ...otherwise, handle: malformedPath };
    const wanted = `${method} ${path}`;
    return endpoints.get(wanted) ?? wildcards.find(([key]) => wanted.startsWith(key.slice(0, -1)))?.[1] ?? otherwise;
  };
}

/** A proxy may put the scheme and the host in front. */
function pathOf(url: string): string | undefined {
  const [, path = ''] = /^(?:https?:\/\/[^/]*)?([^?#]*)/.exec(url) ?? [];
  try {
    return path.includes('%') ? decodeURI(path) : path;
  } catch {
    return undefined;
  }
}

function malformedPath(): never {
  throw new KeelhookError('MalformedRequest', 'the path has an invalid percent-encoding');
}

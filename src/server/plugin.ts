// Puts the routes into somebody else's fastify app, each group in a scope that nothing of ours outlasts.
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { KeelhookError } from '../kit/base/errors.ts';
import { toJson } from '../kit/base/exact-json.ts';
import { type BodyReader, bodySource } from './body-reader.ts';
import {
  type Exchange,
  newExchange,
  NO_ROUTE,
  recordCall,
  refuse,
  requireToken,
  type RouteGroup,
  type Runtime,
} from './calls.ts';

interface Pending {
  readonly exchange: Exchange;
  readonly reply: FastifyReply;
}

/** Not a decoration of the request, whose name the app around us might use too. */
const pending = new WeakMap<FastifyRequest, Pending>();

export function mount(app: FastifyInstance, runtime: Runtime, groups: readonly RouteGroup[]): void {
  // eslint-disable-next-line @typescript-eslint/require-await -- fastify catches what a plugin throws only if it is async.
  for (const group of groups) void app.register(async (scope) => addGroup(scope, runtime, group));
}

function addGroup(scope: FastifyInstance, runtime: Runtime, { routes, tokens, bodies, isRecorded }: RouteGroup): void {
  scope.setReplySerializer((payload) => toJson(payload));
  scope.addHook('onRequest', (request, reply, done) => {
    pending.set(request, { exchange: newExchange(), reply });
    // With no type at all, fastify would take a body of unknown length for none, unless it came in HTTP/1 chunks.
    request.raw.headers['content-type'] = 'application/octet-stream';
    requireToken(tokens, request.headers.authorization);
    done();
  });
  if (bodies !== undefined) readBodies(scope, bodies);
  scope.setErrorHandler(answerError);
  if (isRecorded) recordCalls(scope, runtime);
  for (const { method, path, handle } of routes) {
    // The names of probes and metrics are so usual that the app may have them already.
    if (method === 'GET' && scope.hasRoute({ method, url: scope.prefix.replace(/\/$/, '') + path })) continue;
    const handler = async (request: FastifyRequest, reply: FastifyReply): Promise<unknown> => {
      const { exchange } = pending.get(request) as Pending;
      if (Buffer.isBuffer(request.body)) exchange.body = request.body;
      const payload = await handle(exchange);
      void reply.code(exchange.status).headers(exchange.headers);
      return payload;
    };
    scope.route({ method, url: path, handler });
  }
}

/** fastify's own parser refuses `__proto__`, which is a legal ConfigMap key, and curl labels YAML as a form. */
function readBodies(scope: FastifyInstance, bodies: BodyReader): void {
  scope.removeAllContentTypeParsers();
  scope.addContentTypeParser('*', (request, payload, done) => {
    const { reply } = pending.get(request) as Pending;
    bodies.receive(bodySource(payload, reply.raw)).then((body) => done(null, body), done);
  });
}

function answerError(error: unknown, request: FastifyRequest, reply: FastifyReply): void {
  const exchange = pending.get(request)?.exchange;
  // What a hook of the app threw is for that app's error handler.
  if (exchange === undefined || (exchange.call.route === NO_ROUTE && !(error instanceof KeelhookError))) throw error;
  const refusal = refuse(exchange, error);
  // After a refused body fastify would hang up, and a caller that is still sending would lose the answer.
  if (refusal.code !== 'RequestTimeout') void reply.removeHeader('connection');
  void reply.code(exchange.status).headers(exchange.headers).send(refusal);
}

function recordCalls(scope: FastifyInstance, runtime: Runtime): void {
  scope.addHook('onSend', (request, { statusCode }, _payload, done) => {
    const exchange = pending.get(request)?.exchange;
    // Otherwise a hook of the app has answered in our place.
    if (exchange !== undefined && (exchange.call.route !== NO_ROUTE || exchange.call.outcome !== 'ok')) {
      recordCall(runtime, exchange, statusCode);
    }
    done();
  });
}

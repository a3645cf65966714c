// Carries a Request of the Fetch API to the routes, with no socket in between.
import { Readable } from 'node:stream';
import type { FastifyInstance, InjectOptions } from 'fastify';
import { KeelhookError } from '../kit/base/errors.ts';
import { createApp } from './app.ts';
import { brokenBody } from './body-reader.ts';
import type { Runtime } from './calls.ts';
import { addOnlyRoutes, type RouteOptions } from './routes.ts';

/** The routes read no others. */
const REQUEST_HEADERS = new Set(['authorization', 'content-length']);
/** These are the platform's to set. */
const CONNECTION_HEADERS = new Set(['connection', 'keep-alive', 'transfer-encoding']);

export function fetchHandler(
  runtime: Runtime,
  options: RouteOptions,
  prefix = '',
): (request: Request) => Promise<Response> {
  const app = createApp(runtime);
  // Node.js keeps the text of the Date header for a second, with a timer.
  app.addHook('onRequest', (_request, reply, done) => {
    reply.raw.sendDate = false;
    done();
  });
  addOnlyRoutes(app, runtime, options, prefix.replace(/\/$/, ''));
  return async (request) => {
    const reader = request.body?.getReader();
    try {
      return await answer(app, request, reader && streamOf(reader));
    } catch (error) {
      if (!(error instanceof KeelhookError)) throw error;
      return Response.json({ code: error.code, message: error.message }, { status: error.httpStatus });
    } finally {
      // Stops reading a refused body. To cancel it could make the platform hang up before it sends the answer.
      reader?.releaseLock();
    }
  };
}

async function answer(app: FastifyInstance, request: Request, payload: Readable | undefined): Promise<Response> {
  const { pathname, search } = new URL(request.url);
  const { statusCode, headers, rawPayload } = await app.inject({
    method: request.method as InjectOptions['method'],
    url: pathname + search,
    headers: Object.fromEntries([...request.headers].filter(([name]) => REQUEST_HEADERS.has(name))),
    payload,
    validate: false,
  });
  const fields = Object.entries(headers)
    .filter(([name]) => !CONNECTION_HEADERS.has(name))
    .flatMap(([name, values]) => [values].flat().map((value): [string, string] => [name, String(value)]));
  return new Response(request.method === 'HEAD' ? null : rawPayload, { status: statusCode, headers: fields });
}

/** Unlike `Readable.fromWeb`, it leaves the reader to us. It reads only when asked, so never without the token. */
function streamOf(reader: ReadableStreamDefaultReader): Readable {
  return new Readable({
    read(): void {
      reader
        .read()
        .then(({ done, value }) => this.push(done ? null : value))
        .catch(() => this.destroy(brokenBody()));
    },
  });
}

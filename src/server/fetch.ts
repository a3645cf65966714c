// Carries a Request of the Fetch API to the routes, with no socket in between.
import { EventEmitter } from 'node:events';
import { Readable } from 'node:stream';
import { brokenBody } from './body-reader.ts';
import type { Router } from './router.ts';

export async function answerFetch(router: Router, request: Request): Promise<Response> {
  const reader = request.body?.getReader();
  const call = new EventEmitter();
  const declared = request.headers.get('content-length') ?? undefined;
  try {
    const { status, headers, text } = await router({
      method: request.method,
      url: new URL(request.url).pathname,
      authorization: request.headers.get('authorization') ?? undefined,
      receive: (bodies) =>
        reader
          ? bodies.receive({ stream: streamOf(reader), declared, carriers: [call] })
          : Promise.resolve(Buffer.of()),
    });
    const fields = Object.entries(headers).flatMap(([name, values]) =>
      [values].flat().map((value): [string, string] => [name, value]),
    );
    return new Response(request.method === 'HEAD' ? null : text, { status, headers: fields });
  } finally {
    call.emit('close');
    // Stops reading a refused body. To cancel it could make the platform hang up before it sends the answer.
    reader?.releaseLock();
  }
}

/** Unlike `Readable.fromWeb`, it leaves the reader to us. */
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

import type { FastifyInstance } from 'fastify';
import { createApp, type Runtime } from './app.ts';

export function operationsApp(runtime: Runtime): FastifyInstance {
  const app = createApp(runtime, { bodyLimit: 2 ** 20, serves: 'GET /healthz, /readyz and /metrics' });
  app.get('/healthz', () => 'ok\n');
  app.get('/readyz', (_request, reply) => (runtime.isDraining ? reply.code(503).send('shutting down\n') : 'ok\n'));
  app.get('/metrics', async (_request, reply) => {
    const { registry } = runtime.metrics;
    return reply.type(registry.contentType).send(await registry.metrics());
  });
  return app;
}

// The one place that says which routes a server has, whoever carries the requests to them.
import type { FastifyInstance } from 'fastify';
import type { PORTS } from '../manifests/target.ts';
import { addAdmissionRoutes, type AdmissionOptions, describeAdmission } from './admission-routes.ts';
import { notFound, prepareScope, recordCalls, requireToken, type Runtime, type TokenCheck } from './calls.ts';
import { addHookRoutes, describeHooks, type HookOptions } from './hook-routes.ts';

export type RouteOptions = AdmissionOptions & HookOptions;
export type AddRoutes = (app: FastifyInstance, runtime: Runtime, options: RouteOptions) => void;

const SMALL = { bodyLimit: 2 ** 20 };
const OPERATIONS = 'GET /healthz, /readyz and /metrics';

/** The routes of each port, for a server that has three. Metrics are open there, since that port is not published. */
export const ROUTE_GROUPS: Record<keyof typeof PORTS, AddRoutes> = {
  admission: (app, runtime, options) => {
    addAdmissionRoutes(app, runtime, options);
    app.setNotFoundHandler(notFound(describeAdmission(options)));
  },
  hooks: (app, runtime, options) => {
    addHookRoutes(app, runtime, options);
    app.setNotFoundHandler(notFound(describeHooks(options)));
  },
  operations: (app, runtime) => {
    addOperationsRoutes(app, runtime, 'none');
    app.setNotFoundHandler(notFound(OPERATIONS));
  },
};

/** Every route, under the app's prefix. Each group has limits and guards of its own, and none outlasts its scope. */
export function addAllRoutes(app: FastifyInstance, runtime: Runtime, options: RouteOptions): void {
  inScope(app, (scope) => addAdmissionRoutes(scope, runtime, options));
  inScope(app, (scope) => addHookRoutes(scope, runtime, options));
  inScope(app, (scope) => addOperationsRoutes(scope, runtime, options.tokens));
}

/** Every route, in an app that has no others. */
export function addOnlyRoutes(app: FastifyInstance, runtime: Runtime, options: RouteOptions, prefix = ''): void {
  inScope(app, (scope) => addAllRoutes(scope, runtime, options), prefix);
  inScope(app, (scope) => {
    prepareScope(scope, runtime, SMALL);
    recordCalls(scope, runtime);
    const paths = 'POST /mutate, /validate, /sync/<plural>, /finalize/<plural> and /customize/<plural>';
    scope.setNotFoundHandler(notFound(`${paths}, and ${OPERATIONS}${prefix && `, all under ${prefix}`}`));
  });
}

function addOperationsRoutes(app: FastifyInstance, runtime: Runtime, tokens: TokenCheck): void {
  prepareScope(app, runtime, SMALL);
  // These names are so usual that an app around us may have them already.
  const isFree = (path: string): boolean => !app.hasRoute({ method: 'GET', url: app.prefix.replace(/\/$/, '') + path });
  if (isFree('/healthz')) app.get('/healthz', () => 'ok\n');
  if (isFree('/readyz')) {
    app.get('/readyz', (_request, reply) => (runtime.isDraining ? reply.code(503).send('shutting down\n') : 'ok\n'));
  }
  if (!isFree('/metrics')) return;
  inScope(app, (scope) => {
    requireToken(scope, tokens);
    scope.get('/metrics', async (_request, reply) => {
      const { registry } = runtime.metrics;
      return reply.type(registry.contentType).send(await registry.metrics());
    });
  });
}

function inScope(app: FastifyInstance, add: (scope: FastifyInstance) => void, prefix = ''): void {
  // eslint-disable-next-line @typescript-eslint/require-await -- fastify catches what a plugin throws only if it is async.
  void app.register(async (scope) => add(scope), { prefix });
}

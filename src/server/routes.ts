// The one place that says which routes a server has, whoever carries the requests to them.
import type { PORTS } from '../manifests/target.ts';
import { type AdmissionOptions, admissionRoutes, describeAdmission } from './admission-routes.ts';
import { type Handle, notFound, type RouteGroup, type Runtime, type TokenCheck } from './calls.ts';
import { describeHooks, type HookOptions, hookRoutes } from './hook-routes.ts';
import type { RouteTable } from './router.ts';

export type RouteOptions = AdmissionOptions & HookOptions;
export type MakeTable = (runtime: Runtime, options: RouteOptions) => RouteTable;

const OPERATIONS = 'GET /healthz, /readyz and /metrics';

/** The routes of each port, for a server that has three. Metrics are open there, since that port is not published. */
export const PORT_TABLES: Record<keyof typeof PORTS, MakeTable> = {
  admission: (runtime, options) => ({
    groups: [admissionRoutes(runtime, options)],
    otherwise: { tokens: 'none', isRecorded: true, handle: notFound(describeAdmission(options)) },
  }),
  hooks: (runtime, options) => ({
    groups: [hookRoutes(runtime, options)],
    otherwise: { tokens: options.tokens, isRecorded: true, handle: notFound(describeHooks(options)) },
  }),
  operations: (runtime) => ({
    groups: operationsRoutes(runtime, 'none'),
    otherwise: { tokens: 'none', isRecorded: false, handle: notFound(OPERATIONS) },
  }),
};

export function allRoutes(runtime: Runtime, options: RouteOptions): RouteGroup[] {
  return [
    admissionRoutes(runtime, options),
    hookRoutes(runtime, options),
    ...operationsRoutes(runtime, options.tokens),
  ];
}

/** Every route, for a server that has no others. */
export function sharedTable(runtime: Runtime, options: RouteOptions, prefix = ''): RouteTable {
  const paths = 'POST /mutate, /validate, /sync/<plural>, /finalize/<plural> and /customize/<plural>';
  const handle = notFound(`${paths}, and ${OPERATIONS}${prefix && `, all under ${prefix}`}`);
  return { groups: allRoutes(runtime, options), otherwise: { tokens: 'none', isRecorded: true, handle } };
}

function operationsRoutes(runtime: Runtime, tokens: TokenCheck): RouteGroup[] {
  const readiness: Handle = (exchange) => {
    if (!runtime.isDraining) return 'ok\n';
    exchange.status = 503;
    return 'shutting down\n';
  };
  const metrics: Handle = async ({ headers }) => {
    const { registry } = runtime.metrics;
    const text = await registry.metrics();
    headers['content-type'] = registry.contentType;
    return text;
  };
  const probes = [
    { method: 'GET', path: '/healthz', handle: () => 'ok\n' },
    { method: 'GET', path: '/readyz', handle: readiness },
  ] as const;
  return [
    { routes: probes, tokens: 'none', isRecorded: false },
    { routes: [{ method: 'GET', path: '/metrics', handle: metrics }], tokens, isRecorded: false },
  ];
}

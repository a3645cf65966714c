// `keelhook/server`: the routes of `serve`, for a process that is somebody else's.
import type { FastifyInstance } from 'fastify';
import { isInCluster, lazyCluster } from '../cluster/client.ts';
import { installConfigOf } from '../kit/contract/install-config.ts';
import { readRequiredFile } from '../pki/pem-files.ts';
import { bearerCheck, tokensIn } from '../pki/tokens.ts';
import type { Runtime } from './calls.ts';
import { answerFetch } from './fetch.ts';
import { createLogger, type Logger, standardError } from './logger.ts';
import { createMetrics } from './metrics.ts';
import { checkOptions, HANDLER_RULES, type HandlerOptions, PLUGIN_RULES, type ServerOptions } from './options.ts';
import { mount } from './plugin.ts';
import { createRouter } from './router.ts';
import { allRoutes, type RouteOptions, sharedTable } from './routes.ts';

export type { HandlerOptions, Logger, ServerOptions };

export type Handler = (request: Request) => Promise<Response>;

/**
 * For `app.register(keelhookPlugin, { prefix, ...options })`, on fastify 5. It changes nothing outside its own routes.
 * The app's type is left open, so that these types need no fastify, and fit whichever copy the app has.
 */
export async function keelhookPlugin(app: object, options: ServerOptions): Promise<void> {
  checkOptions('keelhookPlugin', options, PLUGIN_RULES);
  const scope = app as FastifyInstance;
  const [runtime, routes] = setUp(options, options.logger ?? scope.log);
  mount(scope, runtime, allRoutes(runtime, routes));
  await scope.after();
}

Object.assign(keelhookPlugin, { [Symbol.for('plugin-meta')]: { name: 'keelhook', fastify: '5.x' } });

/** A function of the Fetch API. Make it once, not for each call: it holds the metrics, and the limits on calls at once. */
export function createHandler(options: HandlerOptions): Handler {
  checkOptions('createHandler', options, HANDLER_RULES);
  const [runtime, routes] = setUp(options, options.logger ?? createLogger('info', standardError()));
  const prefix = options.prefix?.replace(/\/$/, '');
  const router = createRouter(runtime, sharedTable(runtime, routes, prefix), prefix);
  return (request) => answerFetch(router, request);
}

function setUp(options: ServerOptions, logger: Logger): [Runtime, RouteOptions] {
  const { operators = [], policies = [], token = [] } = options;
  // An empty variable is as good as none.
  const kubeconfig = options.kubeconfig || undefined;
  if (typeof kubeconfig === 'string') readRequiredFile(kubeconfig, 'kubeconfig');
  // A connection that is kept would have a timer, and would not survive the freezing of a function.
  const cluster = kubeconfig !== undefined || isInCluster() ? lazyCluster(kubeconfig, { keepAlive: false }) : undefined;
  const tokens = tokensIn([token].flat());
  if (operators.length > 0) {
    if (tokens.length === 0) logger.warn({}, 'no token: every hook call is refused');
    if (cluster === undefined) logger.warn({}, 'not in a pod and no kubeconfig: effects are logged, not performed');
  }
  const site = installConfigOf(options);
  return [
    { logger, metrics: createMetrics(), isDraining: false, isEmbedded: true },
    {
      operators: operators.map((operator) => ({ ...operator, site })),
      policies,
      cluster,
      tokens: tokens.length === 0 ? 'unset' : bearerCheck(tokens),
    },
  ];
}

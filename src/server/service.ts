import type { AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { Server } from 'node:tls';
import type { FastifyInstance } from 'fastify';
import { KeelhookError, safeMessage } from '../kit/base/errors.ts';
import type { PORTS } from '../manifests/target.ts';
import type { TlsFiles } from '../pki/pem-files.ts';
import { bearerCheck, type BearerCheck } from '../pki/tokens.ts';
import { createApp } from './app.ts';
import type { Runtime } from './calls.ts';
import type { Logger } from './logger.ts';
import { addProcessMetrics, createMetrics } from './metrics.ts';
import { type Credentials, reloadOnChange } from './reload.ts';
import { addOnlyRoutes, type AddRoutes, ROUTE_GROUPS, type RouteOptions } from './routes.ts';

export { createLogger } from './logger.ts';

type Group = keyof typeof PORTS;
export type Ports = Readonly<Record<Group, number>>;

export interface ServiceOptions extends Omit<RouteOptions, 'tokens'> {
  readonly logger: Logger;
  /** Empty for every address. */
  readonly host: string;
  readonly version?: string;
  /** One for each group of routes, or one for all. */
  readonly ports: Ports | number;
  /** Called again every few seconds, so that a renewal needs no restart. */
  readonly readCredentials: () => Credentials;
}

export interface Service {
  /** As bound, which differs from what was asked for when that was 0. */
  readonly ports: Ports;
  /** Fails readiness, serves on while callers learn of it, then waits for the calls under way. */
  stop(drainSeconds: number): Promise<void>;
}

interface Listener {
  readonly groups: readonly Group[];
  readonly port: number;
  readonly tlsOf: (credentials: Credentials) => TlsFiles | undefined;
  readonly addRoutes: AddRoutes;
}

/** Readiness comes last, so that it never answers before the others do. */
const GROUPS = ['admission', 'hooks', 'operations'] as const;

const TLS_OF: Record<Group, Listener['tlsOf']> = {
  admission: ({ tls, clientCa }) =>
    tls && { ...tls, ...(clientCa !== undefined && { ca: clientCa, requestCert: true, rejectUnauthorized: true }) },
  hooks: ({ tls, tokens }) => (tokens === 'none' ? undefined : tls),
  operations: () => undefined,
};

function listenersOn(ports: Ports | number): Listener[] {
  if (typeof ports === 'number') {
    return [{ groups: GROUPS, port: ports, tlsOf: ({ tls }) => tls, addRoutes: addOnlyRoutes }];
  }
  return GROUPS.map((group) => ({
    groups: [group],
    port: ports[group],
    tlsOf: TLS_OF[group],
    addRoutes: ROUTE_GROUPS[group],
  }));
}

export async function startService(options: ServiceOptions): Promise<Service> {
  const { logger, host, ports, readCredentials } = options;
  const runtime: Runtime = { logger, metrics: createMetrics(), isDraining: false };
  addProcessMetrics(runtime.metrics.registry, options.version);
  const first = readCredentials();
  let isAccepted: BearerCheck;
  const tokens = first.tokens === 'none' ? 'none' : (authorization?: string) => isAccepted(authorization);
  const listeners = listenersOn(ports).map((listener) => ({
    ...listener,
    app: createApp(runtime, listener.tlsOf(first)),
  }));
  for (const { app, addRoutes } of listeners) addRoutes(app, runtime, { ...options, tokens });
  const adopt = (credentials: Credentials): void => {
    isAccepted = bearerCheck(credentials.tokens === 'none' ? [] : credentials.tokens);
    if (credentials.tls !== undefined) runtime.metrics.noteCertificate(credentials.tls.cert);
  };
  adopt(first);
  const stopReloading = reloadOnChange(first, readCredentials, runtime, (renewed) => {
    for (const { app, tlsOf } of listeners) renewTls(app, tlsOf(renewed));
    adopt(renewed);
  });
  const close = async (): Promise<void> => {
    stopReloading();
    await Promise.all(listeners.map(({ app }) => closeWhenIdle(app)));
  };
  const stop = async (drainSeconds: number): Promise<void> => {
    runtime.isDraining = true;
    // The listeners keep the process alive; the timer must not, once a second signal has closed them.
    await sleep(drainSeconds * 1000, undefined, { ref: false });
    await close();
  };
  try {
    const bound = { admission: 0, hooks: 0, operations: 0 };
    for (const { app, port, groups } of listeners) {
      const actual = await listen(app, host, port, groups.join(', '));
      for (const group of groups) bound[group] = actual;
    }
    return { ports: bound, stop };
  } catch (error) {
    await close();
    throw error;
  }
}

function renewTls({ server }: FastifyInstance, tls: TlsFiles | undefined): void {
  if (tls !== undefined && server instanceof Server) server.setSecureContext(tls);
}

async function listen(app: FastifyInstance, host: string, port: number, purpose: string): Promise<number> {
  try {
    await app.listen({ host, port });
  } catch (error) {
    const cause = safeMessage(error).replace('EADDRINUSE', 'the port is in use');
    throw new KeelhookError('InvalidConfiguration', `cannot listen for ${purpose} on ${host || '*'}:${port}: ${cause}`);
  }
  return (app.server.address() as AddressInfo).port;
}

/** A connection that is busy when closing starts would otherwise stay for its whole keep-alive time. */
async function closeWhenIdle(app: FastifyInstance): Promise<void> {
  const sweep = setInterval(() => app.server.closeIdleConnections(), 50);
  try {
    await app.close();
  } finally {
    clearInterval(sweep);
  }
}

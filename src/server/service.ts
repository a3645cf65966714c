import { promises as dns } from 'node:dns';
import { once } from 'node:events';
import type { Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { Server as TlsServer } from 'node:tls';
import { KeelhookError, safeMessage } from '../kit/base/errors.ts';
import type { PORTS } from '../manifests/target.ts';
import { NO_ROOTS, type TlsFiles } from '../pki/pem-files.ts';
import { bearerCheck, type BearerCheck } from '../pki/tokens.ts';
import type { Runtime } from './calls.ts';
import { createHttpServer } from './http-server.ts';
import type { Logger } from './logger.ts';
import { addProcessMetrics, createMetrics } from './metrics.ts';
import { type Credentials, reloadOnChange } from './reload.ts';
import { createRouter } from './router.ts';
import { type MakeTable, PORT_TABLES, type RouteOptions, sharedTable } from './routes.ts';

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
  readonly makeTable: MakeTable;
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
    return [{ groups: GROUPS, port: ports, tlsOf: ({ tls }) => tls, makeTable: sharedTable }];
  }
  return GROUPS.map((group) => ({
    groups: [group],
    port: ports[group],
    tlsOf: TLS_OF[group],
    makeTable: PORT_TABLES[group],
  }));
}

export async function startService(options: ServiceOptions): Promise<Service> {
  const { logger, host, ports, readCredentials } = options;
  const runtime: Runtime = { logger, metrics: createMetrics(), isDraining: false };
  addProcessMetrics(runtime.metrics.registry, options.version);
  const first = readCredentials();
  let isAccepted: BearerCheck;
  const tokens = first.tokens === 'none' ? 'none' : (authorization?: string) => isAccepted(authorization);
  const servers = new Map<Server, Listener>();
  const adopt = (credentials: Credentials): void => {
    isAccepted = bearerCheck(credentials.tokens === 'none' ? [] : credentials.tokens);
    if (credentials.tls !== undefined) runtime.metrics.noteCertificate(credentials.tls.cert);
  };
  adopt(first);
  const stopReloading = reloadOnChange(first, readCredentials, runtime, (renewed) => {
    for (const [server, { tlsOf }] of servers) renewTls(server, tlsOf(renewed));
    adopt(renewed);
  });
  const close = async (): Promise<void> => {
    stopReloading();
    await Promise.all([...servers.keys()].map(closeWhenIdle));
  };
  const stop = async (drainSeconds: number): Promise<void> => {
    runtime.isDraining = true;
    // The listeners keep the process alive; the timer must not, once a second signal has closed them.
    await sleep(drainSeconds * 1000, undefined, { ref: false });
    await close();
  };
  try {
    const bound = { admission: 0, hooks: 0, operations: 0 };
    for (const listener of listenersOn(ports)) {
      const router = createRouter(runtime, listener.makeTable(runtime, { ...options, tokens }));
      const newServer = (): Server => {
        const server = createHttpServer(runtime, router, listener.tlsOf(first));
        servers.set(server, listener);
        return server;
      };
      const actual = await listen(newServer, host, listener);
      for (const group of listener.groups) bound[group] = actual;
    }
    return { ports: bound, stop };
  } catch (error) {
    await close();
    throw error;
  }
}

function renewTls(server: Server, tls: TlsFiles | undefined): void {
  if (tls !== undefined && server instanceof TlsServer) server.setSecureContext({ ...NO_ROOTS, ...tls });
}

/** Returns the port that was bound. */
async function listen(newServer: () => Server, host: string, { port, groups }: Listener): Promise<number> {
  try {
    const server = newServer().listen({ host, port });
    await once(server, 'listening');
    const bound = server.address() as AddressInfo;
    // A caller may take localhost for either family, but the machine need not have both.
    for (const { address } of host === 'localhost' ? await dns.lookup(host, { all: true }) : []) {
      if (address === bound.address) continue;
      await once(newServer().listen(bound.port, address), 'listening').catch(() => undefined);
    }
    return bound.port;
  } catch (error) {
    const cause = safeMessage(error).replace('EADDRINUSE', 'the port is in use');
    const place = `${groups.join(', ')} on ${host || '*'}:${port}`;
    throw new KeelhookError('InvalidConfiguration', `cannot listen for ${place}: ${cause}`);
  }
}

/** A connection that is busy when closing starts would otherwise stay for its whole keep-alive time. */
async function closeWhenIdle(server: Server): Promise<void> {
  const sweep = setInterval(() => server.closeIdleConnections(), 50);
  await new Promise((resolve) => server.close(resolve));
  clearInterval(sweep);
}

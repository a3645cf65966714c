import type { AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { Server } from 'node:tls';
import type { FastifyBaseLogger, FastifyInstance } from 'fastify';
import { pino } from 'pino';
import { KeelhookError, safeMessage } from '../kit/base/errors.ts';
import type { Operator } from '../kit/contract/operator.ts';
import type { Cluster } from '../kit/kube/cluster.ts';
import type { PORTS } from '../manifests/target.ts';
import type { TlsFiles } from '../pki/pem-files.ts';
import { bearerCheck, type BearerCheck } from '../pki/tokens.ts';
import { admissionApp } from './admission-app.ts';
import { createApp, type Runtime } from './app.ts';
import { hookApp } from './hook-app.ts';
import { createMetrics } from './metrics.ts';
import { type Credentials, reloadOnChange } from './reload.ts';

export type Ports = Readonly<Record<keyof typeof PORTS, number>>;

export interface ServiceOptions {
  readonly operators: readonly Operator[];
  readonly logger: FastifyBaseLogger;
  readonly host: string;
  readonly ports: Ports;
  /** Called again every few seconds, so that a renewal needs no restart. */
  readonly readCredentials: () => Credentials;
  readonly cluster?: Cluster;
}

export interface Service {
  /** As bound, which differs from what was asked for when that was 0. */
  readonly ports: Ports;
  /** Fails readiness, serves on while callers learn of it, then waits for the calls under way. */
  stop(drainSeconds: number): Promise<void>;
}

/** One JSON line for each event, on standard error. */
export function createLogger(level: string): FastifyBaseLogger {
  return pino({ level, base: undefined }, pino.destination(process.stderr.fd));
}

export async function startService(options: ServiceOptions): Promise<Service> {
  const { operators, logger, host, ports, readCredentials, cluster } = options;
  const runtime: Runtime = { logger, metrics: createMetrics(), isDraining: false };
  const first = readCredentials();
  const isOpen = first.tokens === 'none';
  let isAccepted = tokenCheck(first);
  const admission = admissionApp(runtime, { operators, cluster, tls: admissionTls(first) });
  const hooks = hookApp(runtime, {
    operators,
    cluster,
    tokens: isOpen ? 'none' : (authorization) => isAccepted(authorization),
    tls: isOpen ? undefined : first.tls,
  });
  const operations = operationsApp(runtime);
  runtime.metrics.noteCertificate(first.tls.cert);
  const stopReloading = reloadOnChange(first, readCredentials, runtime, (renewed) => {
    renewTls(admission, admissionTls(renewed));
    renewTls(hooks, renewed.tls);
    isAccepted = tokenCheck(renewed);
    runtime.metrics.noteCertificate(renewed.tls.cert);
  });
  const close = async (): Promise<void> => {
    stopReloading();
    await Promise.all([admission, hooks, operations].map(closeWhenIdle));
  };
  const stop = async (drainSeconds: number): Promise<void> => {
    runtime.isDraining = true;
    // The listeners keep the process alive; the timer must not, once a second signal has closed them.
    await sleep(drainSeconds * 1000, undefined, { ref: false });
    await close();
  };
  try {
    // Readiness comes last, so that it never answers before the others do.
    const bound = {
      admission: await listen(admission, host, ports.admission, 'admission'),
      hooks: await listen(hooks, host, ports.hooks, 'hooks'),
      operations: await listen(operations, host, ports.operations, 'operations'),
    };
    return { ports: bound, stop };
  } catch (error) {
    await close();
    throw error;
  }
}

function tokenCheck({ tokens }: Credentials): BearerCheck {
  return bearerCheck(tokens === 'none' ? [] : tokens);
}

function admissionTls({ tls, clientCa }: Credentials): TlsFiles {
  return { ...tls, ...(clientCa !== undefined && { ca: clientCa, requestCert: true, rejectUnauthorized: true }) };
}

function renewTls({ server }: FastifyInstance, tls: TlsFiles): void {
  if (server instanceof Server) server.setSecureContext(tls);
}

async function listen(app: FastifyInstance, host: string, port: number, purpose: keyof Ports): Promise<number> {
  try {
    await app.listen({ host, port });
  } catch (error) {
    const cause = safeMessage(error).replace('EADDRINUSE', 'the port is in use');
    throw new KeelhookError('InvalidConfiguration', `cannot listen for ${purpose} on ${host}:${port}: ${cause}`);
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

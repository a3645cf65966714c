import type { AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import type { FastifyBaseLogger, FastifyInstance } from 'fastify';
import type { Cluster } from '../kit/cluster.ts';
import { KeelhookError, safeMessage } from '../kit/errors.ts';
import type { Operator } from '../kit/operator.ts';
import { admissionApp } from './admission-app.ts';
import type { Runtime } from './app.ts';
import type { TlsFiles } from './credentials.ts';
import { hookApp, type HookOptions } from './hook-app.ts';
import { createMetrics } from './metrics.ts';
import { operationsApp } from './operations-app.ts';

export interface Ports {
  readonly admission: number;
  readonly hooks: number;
  readonly operations: number;
}

export interface ServiceOptions {
  readonly operators: readonly Operator[];
  readonly logger: FastifyBaseLogger;
  readonly host: string;
  readonly ports: Ports;
  readonly tls: TlsFiles;
  /** With `none`, hooks are also served without TLS. */
  readonly tokens: HookOptions['tokens'];
  readonly cluster?: Cluster;
}

export interface Service {
  /** As bound, which differs from what was asked for when that was 0. */
  readonly ports: Ports;
  /** Fails readiness, serves on while callers learn of it, then waits for the calls under way. */
  stop(drainSeconds: number): Promise<void>;
}

export async function startService(options: ServiceOptions): Promise<Service> {
  const { operators, logger, host, ports, tls, tokens, cluster } = options;
  const runtime: Runtime = { logger, metrics: createMetrics(), isDraining: false };
  const admission = admissionApp(runtime, { operators, cluster, tls });
  const hooks = hookApp(runtime, { operators, cluster, tokens, tls: tokens === 'none' ? undefined : tls });
  const operations = operationsApp(runtime);
  const close = async (): Promise<void> => {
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

async function listen(app: FastifyInstance, host: string, port: number, purpose: string): Promise<number> {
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

import { type Container, isBelow } from '../../../kit/index.ts';
import { healthCommand, scopesCommand } from '../config/scripts.ts';
import type { Probes } from '../fields/schema.ts';
import {
  BOOKIE,
  BOOKIE_PORT,
  type Component,
  CONTROLLER,
  GRPC_PORT,
  HEALTH_PORT,
  REST_PORT,
  SEGMENT_STORE,
} from '../names.ts';
import type { Role, Topology } from '../topology.ts';

type Probe = NonNullable<Container['readinessProbe']>;

const LIVENESS = { initialDelaySeconds: 60, periodSeconds: 15, failureThreshold: 4 };

const ALPHA_TIMING: Readonly<Record<Component, Probes>> = {
  [BOOKIE]: {
    // The check starts a JVM.
    readinessProbe: { initialDelaySeconds: 20, periodSeconds: 10, failureThreshold: 9, timeoutSeconds: 30 },
    livenessProbe: LIVENESS,
  },
  [CONTROLLER]: { readinessProbe: { periodSeconds: 5, failureThreshold: 12 }, livenessProbe: LIVENESS },
  [SEGMENT_STORE]: {
    readinessProbe: { periodSeconds: 10, failureThreshold: 30 },
    livenessProbe: { ...LIVENESS, initialDelaySeconds: 300 },
  },
};

export function probesOf(topology: Topology, role: Role, version: string): Pick<Container, keyof Probes> {
  const timing = role.probes ?? ALPHA_TIMING[role.component];
  const [ready, live] = checksOf(topology, role.component, version);
  return {
    readinessProbe: { ...ready, ...timing.readinessProbe },
    livenessProbe: { ...live, ...timing.livenessProbe },
  };
}

function checksOf({ isAlpha, ports, spec }: Topology, component: Component, version: string): [Probe, Probe] {
  const run = (command: string[]): Probe => ({ exec: { command } });
  const dial = (port: number): Probe => ({ tcpSocket: { port } });
  if (component === BOOKIE) {
    return [run(['/bin/sh', '-c', '/opt/bookkeeper/bin/bookkeeper shell bookiesanity']), dial(BOOKIE_PORT)];
  }
  if (!isAlpha && !isBelow(version, '0.10.0')) {
    // Not httpGet: the segment store binds this port to localhost.
    const port = component === CONTROLLER ? REST_PORT : HEALTH_PORT;
    return [run(healthCommand(port, 'readiness')), run(healthCommand(port, 'liveness'))];
  }
  if (component === SEGMENT_STORE) return [dial(ports.server), dial(ports.server)];
  const scopes = run(scopesCommand(REST_PORT, spec.authentication?.enabled === true));
  const hasCurl = !isBelow(version, '0.5.0');
  return [isAlpha || !hasCurl ? dial(GRPC_PORT) : scopes, dial(GRPC_PORT)];
}

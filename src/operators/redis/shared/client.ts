// How a Job, or another container of a pod, connects to a server. Neither uses a password that the user can rotate.
import type { Container, Volume } from '../../../kit/index.ts';
import { USERS } from '../config/users.ts';
import { type Component, PORTS, TLS_PORTS, tlsSecretName, usersSecretName } from '../names.ts';

type Mounts = NonNullable<Container['volumeMounts']>;

export const TLS_DIRECTORY = '/etc/redis-tls';
export const TLS_FILES = {
  certificate: `${TLS_DIRECTORY}/tls.crt`,
  key: `${TLS_DIRECTORY}/tls.key`,
  ca: `${TLS_DIRECTORY}/ca.crt`,
} as const;
export const TLS_MOUNT = { name: 'tls', mountPath: TLS_DIRECTORY, readOnly: true } as const;
export const tlsVolume = (cluster: string): Volume => ({
  name: TLS_MOUNT.name,
  secret: { secretName: tlsSecretName(cluster) },
});
/** redis-cli checks the chain and not the name, so any address will do. */
export const TLS_ARGUMENTS = [
  '--tls',
  '--cacert',
  TLS_FILES.ca,
  '--cert',
  TLS_FILES.certificate,
  '--key',
  TLS_FILES.key,
];

/** A pod with TLS also listens here, which needs no certificate and outlasts the closing of the plain port. */
export const SOCKET_MOUNT = { name: 'socket', mountPath: '/run/redis-socket' } as const;
export const SOCKET = `${SOCKET_MOUNT.mountPath}/redis.sock`;

interface Login {
  readonly user: string;
  /** For a `secretKeyRef`. redis-cli reads the variable REDISCLI_AUTH. */
  readonly password: { readonly name: string; readonly key: string };
  readonly volumeMounts: Mounts;
}

export interface JobClient extends Login {
  readonly port: number;
  /** All that redis-cli needs but the host and the password. */
  readonly cliArguments: readonly string[];
  readonly volumes: readonly Volume[];
}

interface Cluster {
  readonly metadata: { readonly name: string };
  readonly status?: { readonly tls?: { readonly serving: boolean } };
}

/**
 * For a Job in the cluster's namespace. A `replica` may take a dump, from any server that is not parked. An `admin` may
 * run any command, on no key. It goes by the status, as the pods reach the spec's TLS only step by step.
 */
export function jobClient({ metadata: { name }, status }: Cluster, account: 'replica' | 'admin'): JobClient {
  const hasTls = status?.tls?.serving === true;
  const port = (hasTls ? TLS_PORTS : PORTS).redis;
  return {
    user: USERS[account],
    password: { name: usersSecretName(name), key: account },
    port,
    cliArguments: ['-p', String(port), '--user', USERS[account], ...(hasTls ? TLS_ARGUMENTS : [])],
    volumes: hasTls ? [tlsVolume(name)] : [],
    volumeMounts: hasTls ? [TLS_MOUNT] : [],
  };
}

export interface SidecarClient extends Login {
  /** `redis://` or `unix://`. The pod already has the volumes. */
  readonly url: string;
}

/** For an exporter beside a server or a sentinel. It takes the pod's blueprint. */
export function metricsClient(
  { name, hasTls }: { readonly name: string; readonly hasTls: boolean },
  component: Component,
): SidecarClient {
  return {
    user: USERS.admin,
    password: { name: usersSecretName(name), key: 'admin' },
    url: hasTls ? `unix://${SOCKET}` : `redis://localhost:${PORTS[component]}`,
    volumeMounts: hasTls ? [SOCKET_MOUNT] : [],
  };
}

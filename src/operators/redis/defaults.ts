import type { AdmissionContext, Parent } from '../../kit/index.ts';
import { DEFAULTS, type Status, type WrittenSpec } from './schema.ts';

type With<T, Keys extends keyof T> = T & Required<Pick<T, Keys>>;
type Servers = NonNullable<WrittenSpec['redis']>;

export type Spec = With<WrittenSpec, 'mode' | 'pvReclaimPolicy'> & {
  redis: With<Servers, 'replicas' | 'image' | 'imagePullPolicy'> & { requests: { storage: string } };
  sentinel: { replicas: number };
};

export type RedisCluster = Parent<Spec, Status>;

type Written = Parent<WrittenSpec, Status>;

/** The first release's default. Naming its registry now would restart the pods that have it. */
const UNQUALIFIED_IMAGE = 'redis:7.4';

export function withDefaults(cluster: Written, { old }: AdmissionContext<Written>): RedisCluster {
  const { redis, sentinel, tls } = cluster.spec;
  // The clients of an existing cluster need the plain port until the user says that they have moved.
  const allowPlaintext = old !== undefined && (old.spec.tls === undefined || old.spec.tls.allowPlaintext === true);
  // Volumes cannot shrink, so a manifest that stops naming a size keeps the one that it has.
  const storage = old?.spec.redis?.requests?.storage ?? DEFAULTS.storage;
  const runsUnqualified = old !== undefined && (old.spec.redis?.image ?? UNQUALIFIED_IMAGE) === UNQUALIFIED_IMAGE;
  const image = runsUnqualified ? UNQUALIFIED_IMAGE : DEFAULTS.redis.image;
  return {
    ...cluster,
    spec: {
      ...DEFAULTS.spec,
      ...cluster.spec,
      redis: { ...DEFAULTS.redis, image, ...redis, requests: { storage, ...redis?.requests } },
      sentinel: { ...DEFAULTS.sentinel, ...sentinel },
      ...(tls && { tls: { allowPlaintext, ...tls } }),
    },
  };
}

/** With a single server there is nothing to fail over to. */
export function wantedSentinels({ mode, redis, sentinel }: Spec): number {
  return mode === 'replica' && redis.replicas > 1 ? sentinel.replicas : 0;
}

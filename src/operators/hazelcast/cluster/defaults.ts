import type { AdmissionContext, Parent } from '../../../kit/index.ts';
import { DEFAULTS, JET_DEFAULTS, type Status, type WrittenSpec } from './schema.ts';

type Defaulted = 'clusterSize' | 'version' | 'clusterName' | 'imagePullPolicy' | 'loggingLevel' | 'jet';

export type Spec = WrittenSpec & Required<Pick<WrittenSpec, Defaulted>>;
export type Hazelcast = Parent<Spec, Status>;

type Written = Parent<WrittenSpec, Status>;

export function withDefaults(hazelcast: Written, { old }: AdmissionContext<Written>): Hazelcast {
  const { spec } = hazelcast;
  return {
    ...hazelcast,
    spec: {
      ...DEFAULTS,
      // A manifest without a size must not undo `kubectl scale`.
      clusterSize: old?.spec.clusterSize ?? DEFAULTS.clusterSize,
      ...spec,
      jet: { ...JET_DEFAULTS, ...spec.jet },
    },
  };
}

export function licenseSecretOf({ licenseKeySecretName = '', licenseKeySecret = '' }: Spec): string | undefined {
  return [licenseKeySecretName, licenseKeySecret].find((name) => name !== '');
}

/** The repository follows the licence, so its default is never stored. */
export function imageOf(spec: Spec): string {
  const edition = licenseSecretOf(spec) === undefined ? 'hazelcast' : 'hazelcast-enterprise';
  return `${spec.repository ?? `docker.io/hazelcast/${edition}`}:${spec.version}`;
}

export function minorOf(version: string): string | undefined {
  return /^\d+\.\d+/.exec(version)?.[0];
}

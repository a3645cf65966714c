import type { AdmissionContext, Parent } from '../../kit/index.ts';
import { AUTOSCALING_DEFAULTS, DEFAULTS, type Status, type WrittenSpec } from './schema.ts';

type Defaulted = 'image' | 'workers' | 'serviceType' | 'coordinatorConfig' | 'workerConfig';

export type Spec = Omit<WrittenSpec, 'autoscaling'> &
  Required<Pick<WrittenSpec, Defaulted>> & { autoscaling?: Required<NonNullable<WrittenSpec['autoscaling']>> };

export type PrestoCluster = Parent<Spec, Status>;

type Written = Parent<WrittenSpec, Status>;

/** The first release's default. Naming its registry now would restart the pods that have it. */
const UNQUALIFIED_IMAGE = 'prestodb/presto:0.293';

export function withDefaults(cluster: Written, { old }: AdmissionContext<Written>): PrestoCluster {
  const { spec, metadata } = cluster;
  const runsUnqualified = old !== undefined && (old.spec.image ?? UNQUALIFIED_IMAGE) === UNQUALIFIED_IMAGE;
  return {
    ...cluster,
    spec: {
      // With generateName there is no name yet.
      name: metadata.name || undefined,
      ...DEFAULTS,
      ...(runsUnqualified && { image: UNQUALIFIED_IMAGE }),
      // A manifest without workers must not undo what an autoscaler or `kubectl scale` did.
      workers: old?.spec.workers ?? DEFAULTS.workers,
      coordinatorConfig: {},
      workerConfig: {},
      ...spec,
      autoscaling: spec.autoscaling && { ...AUTOSCALING_DEFAULTS, ...spec.autoscaling },
    },
  };
}

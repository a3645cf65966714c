import type { AdmissionContext, Parent } from '../../kit/index.ts';
import { AUTOSCALING_DEFAULTS, DEFAULTS, type Status, type WrittenSpec } from './schema.ts';

type Defaulted = 'image' | 'workers' | 'serviceType' | 'coordinatorConfig' | 'workerConfig';

export type Spec = Omit<WrittenSpec, 'autoscaling'> &
  Required<Pick<WrittenSpec, Defaulted>> & { autoscaling?: Required<NonNullable<WrittenSpec['autoscaling']>> };

export type PrestoCluster = Parent<Spec, Status>;

type Written = Parent<WrittenSpec, Status>;

export function withDefaults(cluster: Written, { old }: AdmissionContext<Written>): PrestoCluster {
  const { spec, metadata } = cluster;
  return {
    ...cluster,
    spec: {
      // With generateName there is no name yet.
      name: metadata.name || undefined,
      ...DEFAULTS,
      // A manifest without workers must not undo what an autoscaler or `kubectl scale` did.
      workers: old?.spec.workers ?? DEFAULTS.workers,
      coordinatorConfig: {},
      workerConfig: {},
      ...spec,
      autoscaling: spec.autoscaling && { ...AUTOSCALING_DEFAULTS, ...spec.autoscaling },
    },
  };
}

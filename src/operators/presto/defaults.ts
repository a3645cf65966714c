import type { AdmissionContext, Parent } from '../../kit/index.ts';
import { isImageOf } from './distributions/distribution.ts';
import { trino } from './distributions/trino.ts';
import { AUTOSCALING_DEFAULTS, DEFAULT_TRINO_IMAGE, DEFAULTS, type Status, type WrittenSpec } from './schema.ts';

type Defaulted = 'image' | 'workers' | 'serviceType' | 'coordinatorConfig' | 'workerConfig';

export type Spec = Omit<WrittenSpec, 'autoscaling'> &
  Required<Pick<WrittenSpec, Defaulted>> & { autoscaling?: Required<NonNullable<WrittenSpec['autoscaling']>> };

export type PrestoCluster = Parent<Spec, Status>;

type Written = Parent<WrittenSpec, Status>;

/** The first release's default. Naming its registry now would restart the pods that have it. */
const UNQUALIFIED_IMAGE = 'prestodb/presto:0.293';

/** An object that was stored with Trino's image and no layout has always had the legacy one, and keeps it. */
function turnsToTrino(spec: WrittenSpec, old: WrittenSpec | undefined): boolean {
  const leavesItOpen = ({ layout, image = '' }: WrittenSpec): boolean =>
    layout === undefined && isImageOf(image, trino);
  return leavesItOpen(spec) && !(old !== undefined && leavesItOpen(old));
}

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
      ...(spec.layout === 'trino' && { image: DEFAULT_TRINO_IMAGE }),
      // A manifest without workers must not undo what an autoscaler or `kubectl scale` did.
      workers: old?.spec.workers ?? DEFAULTS.workers,
      coordinatorConfig: {},
      workerConfig: {},
      ...spec,
      ...(turnsToTrino(spec, old?.spec) && { layout: 'trino' }),
      autoscaling: spec.autoscaling && { ...AUTOSCALING_DEFAULTS, ...spec.autoscaling },
    },
  };
}

import { child, type Metadata } from '../kube/objects.ts';
import {
  type Container,
  type Job,
  jobs,
  type PodDisruptionBudget,
  podDisruptionBudgets,
  type PodTemplate,
} from '../kube/resources.ts';
import { restrictedContainer, restrictedPod } from '../pod/security.ts';

/** A pod's revision label is the StatefulSet's name and eleven more characters, and must fit in 63. */
export const MAX_STATEFUL_SET_NAME = 52;

type Limit = { readonly maxUnavailable: number } | { readonly minAvailable: number };

export function disruptionBudget(
  metadata: Metadata,
  matchLabels: Record<string, string>,
  limit: Limit = { maxUnavailable: 1 },
): PodDisruptionBudget {
  return child(podDisruptionBudgets, { metadata, spec: { ...limit, selector: { matchLabels } } });
}

export interface Task {
  /** Its labels also go on the pod. */
  readonly metadata: Metadata;
  readonly container: Container;
  readonly limits: Pick<NonNullable<Job['spec']>, 'backoffLimit' | 'activeDeadlineSeconds'>;
  readonly pod?: Pick<
    NonNullable<PodTemplate['spec']>,
    'volumes' | 'serviceAccountName' | 'tolerations' | 'imagePullSecrets'
  >;
}

const UNPRIVILEGED_UID = 1000;

/** A Job of one container, which passes Pod Security `restricted` and gets no token for the API server. */
export function taskJob({ metadata, container, limits, pod }: Task): Job {
  // A quota may refuse a pod that states no resources.
  const resources = { requests: { cpu: '100m', memory: '256Mi' }, limits: { cpu: '1', memory: '512Mi' } };
  const spec = {
    restartPolicy: 'Never',
    containers: [{ ...container, resources, securityContext: restrictedContainer() }],
    ...pod,
    securityContext: restrictedPod({ runAsUser: UNPRIVILEGED_UID }),
    automountServiceAccountToken: false,
    enableServiceLinks: false,
  };
  return child(jobs, { metadata, spec: { ...limits, template: { metadata: { labels: metadata.labels }, spec } } });
}

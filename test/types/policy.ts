// Checked by `npm run typecheck`, and never run. Each @ts-expect-error is a slip that the compiler must refuse.
import type { V1Ingress } from '@kubernetes/client-node';
import { child, definePolicy, deployments, pods, problem, resourceType, statefulSets } from 'keelhook';
import { admit } from 'keelhook/testing';

/** Fails unless the value is of this type. */
declare function is<T>(value: T): void;

const ingresses = resourceType<V1Ingress>('networking.k8s.io/v1', 'Ingress', 'ingresses');

const policy = definePolicy({
  *validate({ spec }, { old, user, dryRun }) {
    is<string | undefined>(spec?.rules?.[0]?.host ?? old?.spec?.ingressClassName);
    is<[readonly string[], boolean]>([user.groups, dryRun]);
    // @ts-expect-error An Ingress has no containers.
    if (spec?.containers) yield problem([], 'no');
  },
  name: 'rules-before-match',
  match: { resources: [ingresses] },
});

definePolicy({
  name: 'several-kinds',
  match: { resources: [deployments, statefulSets] },
  mutate(workload) {
    is<number | undefined>(workload.spec?.replicas);
    // @ts-expect-error Only one of the two has it.
    is<unknown>(workload.spec?.serviceName);
    return { ...workload, metadata: { ...workload.metadata, labels: {} } };
  },
});

// @ts-expect-error No such operation.
definePolicy({ name: 'a', match: { resources: [pods], operations: ['PATCH'] }, validate: () => [] });
// @ts-expect-error A part is not the object.
definePolicy({ name: 'a', match: { resources: [pods] }, mutate: (pod) => pod.spec });
// @ts-expect-error A rule cannot wait.
definePolicy({ name: 'a', match: { resources: [pods] }, mutate: (pod) => Promise.resolve(pod) });

is<string | undefined>(admit(policy, child(pods, { metadata: { name: 'a' } })).object.spec?.initContainers?.[0]?.name);
is<boolean>(admit([policy], { apiVersion: 'v1', kind: 'Pod', metadata: { generateName: 'a-' }, spec: {} }).allowed);

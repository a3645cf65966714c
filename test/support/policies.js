// Policies for tests. The default export is for `--operator`.
import { configMaps, definePolicy, pods, problem, resourceType, secrets, warning } from 'keelhook';

export const namespaces = resourceType('v1', 'Namespace', 'namespaces');
export const nodes = resourceType('v1', 'Node', 'nodes');
export const leases = resourceType('coordination.k8s.io/v1', 'Lease', 'leases');
export const clusterRoles = resourceType('rbac.authorization.k8s.io/v1', 'ClusterRole', 'clusterroles');
export const crds = resourceType('apiextensions.k8s.io/v1', 'CustomResourceDefinition', 'customresourcedefinitions');
export const gadgets = resourceType('example.com/v1', 'Gadget', 'gadgets');

const ALL = ['CREATE', 'UPDATE', 'DELETE'];

export const denyPods = definePolicy({
  name: 'deny-pods',
  match: { resources: [pods] },
  validate: () => [problem([], 'no pod is allowed')],
});

export const denyAll = definePolicy({
  name: 'deny-all',
  match: { resources: [namespaces, nodes, leases, clusterRoles, crds], operations: ALL },
  validate: () => [problem([], 'nothing is allowed')],
});

export const stamp = definePolicy({
  name: 'stamp',
  match: { resources: [gadgets] },
  mutate({ spec }, { user, dryRun, operation, old }) {
    spec['seen/by~'] = { username: user.username, dryRun, operation, before: old?.spec.count };
    spec.list.unshift('first');
  },
});

const throwing = (name, failurePolicy) =>
  definePolicy({
    name,
    failurePolicy,
    match: { resources: [secrets], objectSelector: { matchLabels: { policy: name } } },
    validate({ data }) {
      throw new TypeError(`cannot use ${atob(data.password)}`);
    },
  });

export const [throws, throwsIgnored] = [throwing('throws'), throwing('throws-ignored', 'Ignore')];

/** Allows everything, and says that it was called. */
const witness = (name, match) =>
  definePolicy({
    name,
    match: { resources: [configMaps, namespaces, nodes, leases, clusterRoles], operations: ALL, ...match },
    validate: () => [warning([], `called:${name}`)],
  });

export const witnesses = [
  witness('any', {}),
  witness('deletions', { operations: ['DELETE'] }),
  witness('production', { namespaceSelector: { matchLabels: { stage: 'production' } } }),
  witness('unstaged', { namespaceSelector: { matchExpressions: [{ key: 'stage', operator: 'DoesNotExist' }] } }),
  witness('red', { objectSelector: { matchLabels: { colour: 'red' } } }),
  witness('not-red', { objectSelector: { matchExpressions: [{ key: 'colour', operator: 'NotIn', values: ['red'] }] } }),
  witness('painted', { objectSelector: { matchLabels: { coats: '2' } } }),
  // The second is selected only by what the first has done.
  ...[{ colour: 'red' }, { coats: '1' }].map((matchLabels, index) =>
    definePolicy({
      name: `paint-${index + 1}`,
      match: { resources: [configMaps], operations: ['CREATE'], objectSelector: { matchLabels } },
      mutate({ metadata }) {
        metadata.labels.coats = String(index + 1);
      },
    }),
  ),
];

export default [denyPods, denyAll, stamp, throws, throwsIgnored, ...witnesses];

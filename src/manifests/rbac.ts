import { installationOf, type Operator } from '../kit/contract/operator.ts';
import { crossesNamespaces } from '../kit/contract/scope.ts';
import { type AnyObject, sameType } from '../kit/kube/objects.ts';
import { persistentVolumes } from '../kit/kube/resources.ts';
import { type Grant, grantsFor, rulesOf } from './permissions.ts';
import { SERVICE_NAME, type Target } from './target.ts';

const GROUP = 'rbac.authorization.k8s.io';
const READ = ['get', 'list', 'watch'];
const WRITE = ['create', 'update', 'patch', 'delete', 'deletecollection'];

export function accessControl(operators: readonly Operator[], target: Target): AnyObject[] {
  const account = {
    apiVersion: 'v1',
    kind: 'ServiceAccount',
    metadata: { name: SERVICE_NAME, namespace: target.namespace },
  };
  return [account, ...serviceRoles(operators, target), ...userRoles(operators)];
}

function serviceRoles(operators: readonly Operator[], target: Target): AnyObject[] {
  const grants = grantsFor(operators);
  const namespaces = operators[0]?.site.namespaces;
  const granted = (name: string, some: readonly Grant[], where: readonly (string | undefined)[]): AnyObject[] =>
    some.length === 0 ? [] : [clusterRole(name, some), ...where.map((namespace) => binding(name, namespace, target))];
  const isClusterScoped = ({ resource }: Grant): boolean => resource.clusterScoped === true;
  const namespaced = grants.filter((grant) => !isClusterScoped(grant));
  const isVolume = ({ resource }: Grant): boolean => sameType(resource, persistentVolumes);
  return [
    ...granted(SERVICE_NAME, namespaced, namespaces ?? [undefined]),
    // These are in no namespace, so a binding in one cannot grant them.
    ...granted(`${SERVICE_NAME}-volumes`, grants.filter(isVolume), [undefined]),
    ...granted(
      `${SERVICE_NAME}-cluster`,
      grants.filter((grant) => isClusterScoped(grant) && !isVolume(grant)),
      [undefined],
    ),
  ];
}

/** Whoever may view or edit a namespace may do so with the kinds that keep to it. Nobody gets to write a status. */
function userRoles(operators: readonly Operator[]): AnyObject[] {
  const own = operators.filter((operator) => installationOf(operator).crd && !crossesNamespaces(operator));
  const grants = (verbs: readonly string[], scaleVerbs: readonly string[]): Grant[] =>
    own.flatMap(({ type: resource, definition }) => [
      ...verbs.map((verb) => ({ resource, verb })),
      ...(definition.resource.scale ? scaleVerbs : []).map((verb) => ({ resource, subresource: 'scale', verb })),
    ]);
  if (own.length === 0) return [];
  return [
    clusterRole(`${SERVICE_NAME}-view`, grants(READ, ['get']), ['view', 'edit', 'admin']),
    clusterRole(`${SERVICE_NAME}-edit`, grants(WRITE, ['update', 'patch']), ['edit', 'admin']),
  ];
}

function clusterRole(name: string, grants: readonly Grant[], aggregatedTo: readonly string[] = []): AnyObject {
  const labels = Object.fromEntries(aggregatedTo.map((role) => [`${GROUP}/aggregate-to-${role}`, 'true']));
  return { apiVersion: `${GROUP}/v1`, kind: 'ClusterRole', metadata: { name, labels }, rules: rulesOf(grants) };
}

function binding(name: string, namespace: string | undefined, target: Target): AnyObject {
  return {
    apiVersion: `${GROUP}/v1`,
    kind: namespace === undefined ? 'ClusterRoleBinding' : 'RoleBinding',
    metadata: { name, namespace },
    roleRef: { apiGroup: GROUP, kind: 'ClusterRole', name },
    subjects: [{ kind: 'ServiceAccount', name: SERVICE_NAME, namespace: target.namespace }],
  };
}

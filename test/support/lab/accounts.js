import { writeFileSync } from 'node:fs';
import { splitApiVersion } from '#dist/kit/objects.js';
import { installationOf } from '#dist/kit/operator.js';

const RBAC = 'rbac.authorization.k8s.io';

/** No more than the definitions declare, so that a scenario fails when a kind needs more. */
export function rulesFor(operators) {
  const rule = ({ apiVersion, plural }, verbs, subresource) => ({
    apiGroups: [splitApiVersion(apiVersion).group],
    resources: [subresource ? `${plural}/${subresource}` : plural],
    verbs,
  });
  return [
    rule({ apiVersion: 'v1', plural: 'events' }, ['create']),
    ...operators.flatMap(({ type, definition }) => [
      rule(type, ['get']),
      ...(definition.permissions ?? []).map(({ resource, verbs, subresource }) => rule(resource, verbs, subresource)),
    ]),
    ...operators.flatMap((operator) => installationOf(operator).reads ?? []).map((type) => rule(type, ['get'])),
  ];
}

export const EVERYTHING = [{ apiGroups: ['*'], resources: ['*'], verbs: ['*'] }];

/** A service account with these rules in all namespaces, and a kubeconfig for it. */
export async function createAccount({ api, access }, { namespace, name, rules, kubeconfig }) {
  const account = await api.create({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { namespace, name } });
  await api.create({ apiVersion: `${RBAC}/v1`, kind: 'ClusterRole', metadata: { name }, rules });
  await api.create({
    apiVersion: `${RBAC}/v1`,
    kind: 'ClusterRoleBinding',
    metadata: { name },
    roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name },
    subjects: [{ kind: 'ServiceAccount', namespace, name }],
  });
  const { status } = await api.send('POST', `${await api.pathOf(account)}/token`, {
    spec: { expirationSeconds: 7200 },
  });
  const cluster = { server: access.server, 'certificate-authority-data': Buffer.from(access.ca).toString('base64') };
  const config = {
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': 'lab',
    clusters: [{ name: 'lab', cluster }],
    users: [{ name, user: { token: status.token } }],
    contexts: [{ name: 'lab', context: { cluster: 'lab', user: name } }],
  };
  writeFileSync(kubeconfig, JSON.stringify(config), { mode: 0o600 });
  return { ...access, token: status.token, kubeconfig, username: `system:serviceaccount:${namespace}:${name}` };
}

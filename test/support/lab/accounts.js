import { writeFileSync } from 'node:fs';
import { join } from 'node:path';

const RBAC = 'rbac.authorization.k8s.io';

/** An account that may do anything, as Metacontroller's own manifests grant. */
export async function createAdminAccount({ api }, namespace, name) {
  await api.create({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { namespace, name } });
  await api.create({
    apiVersion: `${RBAC}/v1`,
    kind: 'ClusterRoleBinding',
    metadata: { name },
    roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: 'cluster-admin' },
    subjects: [{ kind: 'ServiceAccount', namespace, name }],
  });
}

/** A token for a service account, also written to `kubeconfig`. */
export async function signIn({ api, access }, namespace, name, kubeconfig) {
  const account = { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { namespace, name } };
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

/** An account that has a ClusterRole in one namespace, and nothing else. */
export async function accountWith({ plane, state, mustKubectl }, namespace, role) {
  const name = `with-${role}`;
  await mustKubectl(['-n', namespace, 'create', 'serviceaccount', name]);
  const binding = [`--clusterrole=${role}`, `--serviceaccount=${namespace}:${name}`];
  await mustKubectl(['-n', namespace, 'create', 'rolebinding', name, ...binding]);
  return signIn(plane, namespace, name, join(state, `${namespace}-${name}.kubeconfig`));
}

// Metacontroller as it stands in a cluster: its CRDs, and a StatefulSet with our recommended settings.
import { join } from 'node:path';
import { hasUpstream, readObjects, ROOT, upstream } from '../paths.js';
import { createAdminAccount } from './accounts.js';

const NAME = 'metacontroller';

/** A CRD that stores whatever it is given. */
export function openCrd(group, version, kind, plural = `${kind.toLowerCase()}s`, scope = 'Namespaced') {
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  const annotations = { 'api-approved.kubernetes.io': 'unapproved' };
  const versions = [{ name: version, served: true, storage: true, schema, subresources: { status: {} } }];
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${group}`, annotations },
    spec: { group, scope, names: { kind, plural }, versions },
  };
}

export async function installMetacontroller(lab, image, program = NAME) {
  const { api } = lab;
  const crds = hasUpstream
    ? readObjects(upstream(NAME, 'metacontroller-crds-v1.yaml'))
    : ['CompositeController', 'DecoratorController'].map((kind) =>
        openCrd('metacontroller.k8s.io', 'v1alpha1', kind, undefined, 'Cluster'),
      );
  for (const crd of crds) await api.create(crd);
  await lab.awaitCrds();
  await api.create({
    apiVersion: 'v1',
    kind: 'Namespace',
    metadata: { name: NAME, labels: { 'pod-security.kubernetes.io/enforce': 'restricted' } },
  });
  await createAdminAccount(lab.plane, NAME, NAME);

  const [set] = readObjects(join(ROOT, 'manifests', NAME, 'settings.yaml'));
  const { template } = set.spec;
  const [container] = template.spec.containers;
  // Both would otherwise listen on every interface.
  container.args.push('--metrics-address=0', '--health-probe-bind-address=0');
  Object.assign(container, { image, command: [program] });
  Object.assign(template.spec, { serviceAccountName: NAME });
  const labels = { 'app.kubernetes.io/name': NAME };
  template.metadata = { labels };
  set.spec.selector = { matchLabels: labels };
  await api.create(readObjects(join(ROOT, 'manifests', NAME, 'disruption-budget.yaml'))[0]);
  return api.create(set);
}

/** The pod that holds the lease. */
export async function leadingMetacontroller({ api }, namespace = NAME) {
  const lease = await api.get({ apiVersion: 'coordination.k8s.io/v1', kind: 'Lease' }, namespace, NAME);
  return api.get({ apiVersion: 'v1', kind: 'Pod' }, namespace, lease.spec.holderIdentity.split('_')[0]);
}

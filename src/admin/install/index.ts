import { idlePolicies } from '../../admission/policy-scope.ts';
import { KeelhookError } from '../../kit/base/errors.ts';
import { hashOf } from '../../kit/base/hash.ts';
import type { Operator } from '../../kit/contract/operator.ts';
import { builtInType } from '../../kit/kube/objects.ts';
import { deployments } from '../../kit/kube/resources.ts';
import { customResourceDefinition } from '../../manifests/crd.ts';
import { REPLICAS } from '../../manifests/deployment.ts';
import { labelled, manifests, type Part } from '../../manifests/index.ts';
import { namespaceOf } from '../../manifests/service.ts';
import { LABELS, SERVICE_NAME, serviceHost, type Target } from '../../manifests/target.ts';
import { policyOfWebhook } from '../../manifests/webhooks.ts';
import { type Credentials, readCredentials, writeCredentials } from '../credentials.ts';
import { findMetacontroller } from '../metacontroller.ts';
import { mismatchedResources, otherPolicies, readWebhooks, REBUILD_IMAGE, unservedPolicies } from '../policies.ts';
import { withForeignCrd } from '../preflight.ts';
import { whyAdmissionIsUnreachable } from '../probe.ts';
import { CONTROLLER_TYPES, crds, describe, namespaces, nodes, ROLE_TYPES } from '../resources.ts';
import { whyNotEstablished, whyNotRolledOut, waitAtMost, waitUntilClear } from '../waiting.ts';
import { problemsBefore, type Wanted } from './refusals.ts';
import { departingPod, watchRestarts } from './restarts.ts';
import { credentialSteps, type Rotation } from './rotation.ts';

export interface InstallRequest extends Wanted, Rotation {
  readonly wait: boolean;
  /** Seconds, for each thing that is waited for. */
  readonly timeout: number;
  readonly report: (line: string) => void;
}

/** Metacontroller drops Events when it has sent many, so after this long its silence is taken for a restart. */
const RESTART_SECONDS = 60;

/** Installs or upgrades. Whatever it refuses, it refuses before its first write. */
export async function install(given: InstallRequest): Promise<void> {
  const {
    api,
    operators,
    target: { namespace },
    report,
  } = given;
  const metacontroller = await findMetacontroller(api);
  const stored = await readCredentials(api, namespace);
  const foreign = await withForeignCrd(api, operators);
  const problems = await problemsBefore(given, { metacontroller, stored, foreign });
  if (problems.length > 0) throw new KeelhookError('Denied', ['nothing was changed:', ...problems].join('\n- '));
  if (metacontroller === undefined && operators.length > 0)
    report('Warning: Metacontroller has its CRDs here, but nothing seems to run it');

  const metacontrollerNamespace = given.target.metacontrollerNamespace ?? metacontroller?.namespace;
  const wait = given.wait && (await api.list(nodes)).length > 0;
  const request = { ...given, wait, target: { ...given.target, metacontrollerNamespace } };
  await withdrawPolicies(request);
  await applyFoundation(request, foreign);
  const steps = await credentialSteps(stored, serviceHost(namespace), request, new Date());
  for (const { purpose, credentials } of steps) {
    report(purpose);
    const target = await deployService(request, credentials);
    await (wait && steps.length > 1 ? rotateCallers : connectCallers)(request, target);
  }
  await prune(request);
  const idle = [...idlePolicies(given.policies, request.target), ...(await mismatchedResources(api, given.policies))];
  for (const cause of idle) report(`Warning: ${cause}`);
  if (wait) report(`Keelhook is ready in the namespace ${namespace}`);
  else report(`Applied, with no wait for the pods${given.wait ? ': the cluster has no nodes' : ''}`);
}

/** Before the pods are replaced: the new ones could not answer these webhooks, and every matching write would fail. */
async function withdrawPolicies({ api, policies, report }: InstallRequest): Promise<void> {
  const configurations = await readWebhooks(api);
  const leaving = otherPolicies(configurations, policies);
  for (const live of configurations) {
    const value = live.webhooks?.filter(({ name }) => !leaving.includes(policyOfWebhook(name) ?? ''));
    if (value?.length === live.webhooks?.length) continue;
    await api.patch(builtInType(live.apiVersion, live.kind), live, {
      operations: [{ op: 'add', path: '/webhooks', value }],
    });
  }
  for (const name of leaving) report(`Removed the policy ${name}`);
}

/** All that does not depend on the credentials. */
async function applyFoundation(request: InstallRequest, foreign: readonly Operator[]): Promise<void> {
  const { api, operators, target, report } = request;
  // One that exists may be shared, and is not ours to label.
  if ((await api.get(namespaces, target.namespace)) === undefined) await api.apply(labelled(namespaceOf(target)));
  for (const crd of foreign.map(customResourceDefinition)) {
    // Applying would keep what only the other operator set, such as its conversion webhook.
    await api.patch(crds, crd, { operations: [{ op: 'replace', path: '/spec', value: crd.spec }] });
    report(`Replaced the CRD ${crd.metadata.name}`);
  }
  await applyParts(request, target, ['crds', 'rbac']);
  for (const { metadata } of manifests(operators, target, ['crds'])) {
    await waitUntilClear(request.timeout, () => whyNotEstablished(api, metadata.name));
  }
}

/** The pods go first, so that they serve a kind or accept a credential before anyone asks them to. */
async function deployService(request: InstallRequest, credentials: Credentials): Promise<Target> {
  const { api, wait, timeout } = request;
  const { namespace } = request.target;
  await writeCredentials(api, namespace, credentials);
  const { id } = await readCredentials(api, namespace);
  const target = { ...request.target, caBundle: credentials.trusted, credentialsId: id };
  const replicas = Math.max(REPLICAS, (await api.get(deployments, SERVICE_NAME, namespace))?.spec?.replicas ?? 0);
  // A kubelet can take a minute or more to update a mounted Secret, and does not say when it has.
  const mountedId = hashOf([credentials.serving, credentials.token, credentials.previousToken]).slice(0, 12);
  await applyParts(request, { ...target, replicas, mountedId }, ['service']);
  if (wait) {
    await waitUntilClear(timeout, () => whyNotRolledOut(api, namespace));
    await waitUntilClear(timeout, () => departingPod(api, namespace, new Date()));
    await requirePolicies(request);
  }
  return target;
}

async function requirePolicies({ api, policies, target }: InstallRequest): Promise<void> {
  const unserved = await unservedPolicies(api, policies, target.namespace);
  if (unserved.length === 0) return;
  const cause = `the pods do not serve the policy ${unserved.join(', ')}, so no webhook was added`;
  throw new KeelhookError('InvalidConfiguration', `${cause}. ${REBUILD_IMAGE}, and run install again`);
}

/** The next step of a rotation withdraws what a controller presents until it is restarted. */
async function rotateCallers(request: InstallRequest, target: Target): Promise<void> {
  const { api, timeout, report } = request;
  const notRestarted = await watchRestarts(api);
  await connectCallers(request, target);
  const silent = await waitAtMost(
    Math.min(timeout, RESTART_SECONDS),
    async () => (await notRestarted()).join(', ') || undefined,
  );
  if (silent !== undefined) report(`Warning: Metacontroller has not reported a restart of ${silent}`);
}

async function connectCallers(request: InstallRequest, target: Target): Promise<void> {
  const { api, operators, wait, timeout } = request;
  await replaceWebhooks(request, target);
  await applyParts(request, target, ['webhooks', 'controllers']);
  if (wait) await waitUntilClear(timeout, () => whyAdmissionIsUnreachable(api, operators, target.namespace));
}

/** Applying would keep what kubectl once set, such as the URL of a service that ran outside the cluster. */
async function replaceWebhooks({ api, operators, policies }: InstallRequest, target: Target): Promise<void> {
  for (const manifest of manifests([...operators, ...policies], target, ['webhooks'])) {
    const type = builtInType(manifest.apiVersion, manifest.kind);
    if ((await api.get(type, manifest.metadata.name)) === undefined) continue;
    await api.patch(type, manifest, { operations: [{ op: 'add', path: '/webhooks', value: manifest.webhooks }] });
  }
}

async function applyParts(request: InstallRequest, target: Target, parts: readonly Part[]): Promise<void> {
  const { api, operators, policies } = request;
  for (const manifest of manifests([...operators, ...policies], target, parts)) await api.apply(manifest);
}

/** Removes the controllers and permissions that an earlier choice needed. Never a CRD. */
async function prune({ api, operators, target, report }: InstallRequest): Promise<void> {
  const wanted = new Set(manifests(operators, target, ['rbac', 'controllers']).map(describe));
  for (const type of [...CONTROLLER_TYPES, ...ROLE_TYPES]) {
    for (const object of await api.list(type, undefined, LABELS)) {
      if (wanted.has(describe(object)) || !/^keelhook(?:-|$)/.test(object.metadata.name)) continue;
      await api.delete(type, object);
      report(`Removed ${describe(object)}`);
    }
  }
}

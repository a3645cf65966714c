// What the API server would refuse in a merged pod template, or what would keep its pods from starting.
import { type Finding, problem, quote } from '../../base/findings.ts';
import { listAt, type Path, valueAt } from '../../base/json.ts';
import { canonicalRecord } from '../../kube/canonical-child.ts';
import { asNode } from '../../schema/node.ts';
import { compileReader } from '../../schema/reader.ts';
import { checkAffinity, checkTopologySpread } from '../affinity.ts';
import { checkEnv, checkEnvFrom } from '../env-rules.ts';
import { checkResources, checkTolerations, checkUnique } from '../rules.ts';
import { checkPodSecurityContext } from '../security.ts';
import { type CheckedContainer, type CheckedPod, templateSchema } from './schema.ts';

const readTemplate = compileReader<{ spec?: CheckedPod }>(asNode(templateSchema), []);

export const CONTAINER_LISTS = ['containers', 'initContainers'] as const;
export const HANDLERS = ['exec', 'httpGet', 'tcpSocket', 'grpc', 'sleep'] as const;
const PROBES = ['livenessProbe', 'readinessProbe', 'startupProbe'] as const;
const PORT_NAME = /^(?=.*[a-z])(?=.{1,15}$)[a-z0-9]+(?:-[a-z0-9]+)*$/;
const PORT_NAME_RULE = "at most 15 lower-case letters, digits or '-', with a letter among them";

/** `claims` names the PVC templates, which containers mount as if they were volumes. Paths start in `template`. */
export function* checkTemplate(template: object, claims: readonly string[]): Iterable<Finding> {
  const { value, problems } = readTemplate(canonicalRecord({ ...template }));
  yield* problems;
  const pod = value?.spec;
  if (problems.length > 0 || pod === undefined) return;
  yield* checkAffinity(pod.affinity, ['spec', 'affinity']);
  yield* checkTopologySpread(pod.topologySpreadConstraints, ['spec', 'topologySpreadConstraints']);
  yield* checkTolerations(pod.tolerations, ['spec', 'tolerations']);
  yield* checkPodSecurityContext(pod.securityContext, ['spec', 'securityContext']);
  yield* checkIdentity(pod.securityContext, {}, ['spec', 'securityContext']);
  yield* checkDns(pod);
  for (const [index, volume] of listAt(template, ['spec', 'volumes']).entries()) {
    if (Object.keys(volume ?? {}).length === 2) continue;
    yield problem(['spec', 'volumes', index], 'must have exactly one source, such as emptyDir', 'Inconsistent');
  }
  yield* checkContainers(pod, new Set([...claims, ...(pod.volumes ?? []).map(({ name }) => name)]));
}

function* checkDns({ hostNetwork, dnsPolicy = 'ClusterFirst', dnsConfig }: CheckedPod): Iterable<Finding> {
  if (dnsPolicy === 'None' && dnsConfig?.nameservers === undefined) {
    yield problem(['spec', 'dnsConfig', 'nameservers'], 'is required with the dnsPolicy None', 'Required');
  }
  if (dnsPolicy === 'Default' || (hostNetwork === true && dnsPolicy === 'ClusterFirst')) {
    const needed = hostNetwork === true ? 'ClusterFirstWithHostNet' : 'ClusterFirst';
    yield problem(['spec', 'dnsPolicy'], `must be ${needed}, or the pods cannot find each other`, 'Inconsistent');
  }
}

type Identity = Pick<NonNullable<CheckedContainer['securityContext']>, 'runAsUser' | 'runAsNonRoot'>;

function* checkIdentity(own: Identity = {}, inherited: Identity = {}, path: Path): Iterable<Finding> {
  if (own.runAsUser !== 0 || (own.runAsNonRoot ?? inherited.runAsNonRoot) !== true) return;
  yield problem([...path, 'runAsUser'], 'is root, so runAsNonRoot must be set to false beside it', 'Inconsistent');
}

function* checkContainers(pod: CheckedPod, volumes: ReadonlySet<string | undefined>): Iterable<Finding> {
  const all = CONTAINER_LISTS.flatMap((list) =>
    (pod[list] ?? []).map((container, index) => ({ container, list, path: ['spec', list, index] })),
  );
  const names = all.map(({ container }) => container.name);
  yield* checkUnique(names, (index) => [...(all[index]?.path ?? []), 'name']);
  const ports = new Map<string, string>();
  for (const { container, list, path } of all) {
    yield* checkEnv(container.env, [...path, 'env']);
    yield* checkEnvFrom(container.envFrom, [...path, 'envFrom']);
    yield* checkResources(container.resources, [...path, 'resources']);
    yield* checkSecurity(container, pod, [...path, 'securityContext']);
    yield* checkMounts(container, volumes, path);
    const runsToEnd = list === 'initContainers' && container.restartPolicy === undefined;
    yield* runsToEnd ? checkNoHandlers(container, path) : checkHandlers(container, path);
    yield* checkPorts(container, runsToEnd ? new Map<string, string>() : ports, path);
    if (list === 'containers' && container.restartPolicy !== undefined) {
      yield problem([...path, 'restartPolicy'], 'is only for init containers', 'Forbidden');
    }
  }
}

function* checkSecurity({ securityContext }: CheckedContainer, pod: CheckedPod, path: Path): Iterable<Finding> {
  yield* checkIdentity(securityContext, pod.securityContext, path);
  if (securityContext?.privileged === true && securityContext.allowPrivilegeEscalation === false) {
    yield problem([...path, 'privileged'], 'needs allowPrivilegeEscalation to be true', 'Inconsistent');
  }
}

function* checkMounts(
  { volumeMounts = [] }: CheckedContainer,
  volumes: ReadonlySet<string | undefined>,
  path: Path,
): Iterable<Finding> {
  for (const [index, mount] of volumeMounts.entries()) {
    const at = (key: string): Path => [...path, 'volumeMounts', index, key];
    if (!volumes.has(mount.name)) yield problem(at('name'), 'must name a volume of this pod', 'NotFound');
    if (mount.subPath !== undefined && mount.subPathExpr !== undefined) {
      yield problem(at('subPathExpr'), 'cannot be set together with subPath', 'Inconsistent');
    }
    for (const key of ['subPath', 'subPathExpr'] as const) {
      if (!/^\/|(?:^|\/)\.\.(?:\/|$)/.test(mount[key] ?? '')) continue;
      yield problem(at(key), "must be a relative path without '..'", 'BadFormat');
    }
  }
}

/** `taken` has the container that listens on each port of the pod so far, and gets this one's. */
function* checkPorts(container: CheckedContainer, taken: Map<string, string>, path: Path): Iterable<Finding> {
  const names = new Set<string>();
  for (const [index, { name, containerPort = 0, protocol = 'TCP' }] of (container.ports ?? []).entries()) {
    const at = (key: string): Path => [...path, 'ports', index, key];
    const holder = taken.get(`${containerPort}/${protocol}`);
    if (holder === undefined) taken.set(`${containerPort}/${protocol}`, container.name);
    else yield problem(at('containerPort'), `is also a port of the container ${quote(holder)}`, 'Duplicate');
    if (name === undefined) continue;
    if (!PORT_NAME.test(name)) yield problem(at('name'), `must be ${PORT_NAME_RULE}`, 'BadFormat');
    if (names.has(name)) yield problem(at('name'), `${quote(name)} is listed twice`, 'Duplicate');
    names.add(name);
  }
}

function* checkNoHandlers(container: CheckedContainer, path: Path): Iterable<Finding> {
  for (const key of [...PROBES, 'lifecycle'] as const) {
    if (container[key] !== undefined) yield problem([...path, key], 'needs the restartPolicy Always', 'Forbidden');
  }
}

function* checkHandlers(container: CheckedContainer, path: Path): Iterable<Finding> {
  for (const key of [...PROBES.map((probe) => [probe]), ['lifecycle', 'postStart'], ['lifecycle', 'preStop']]) {
    const holder = valueAt(container, key);
    if (holder !== undefined) yield* checkHandler(holder, [...path, ...key]);
  }
  for (const key of ['livenessProbe', 'startupProbe'] as const) {
    if ((container[key]?.successThreshold ?? 1) > 1) yield problem([...path, key, 'successThreshold'], 'must be 1');
  }
}

function* checkHandler(holder: unknown, path: Path): Iterable<Finding> {
  const [handler, ...others] = HANDLERS.filter((name) => valueAt(holder, [name]) !== undefined);
  if (handler === undefined || others.length > 0) {
    const remedy = handler === undefined ? '' : '; to change it, add $patch: replace';
    yield problem(path, `must have exactly one action, such as exec or httpGet${remedy}`, 'Inconsistent');
    return;
  }
  if (handler === 'exec' && valueAt(holder, [handler, 'command']) === undefined) {
    yield problem([...path, handler, 'command'], 'is required', 'Required');
  }
  const port = valueAt(holder, [handler, 'port']);
  if (typeof port !== 'string' || PORT_NAME.test(port) || (Number(port) >= 1 && Number(port) <= 65_535)) return;
  yield problem([...path, handler, 'port'], `must be a number from 1 to 65535, or ${PORT_NAME_RULE}`, 'BadFormat');
}

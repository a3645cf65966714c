import {
  checkEnv,
  checkFormat,
  checkPodOptions,
  checkPodSecurityContext,
  type Finding,
  formats,
  parseImage,
  type Path,
  problem,
  quote,
  valueAt,
} from '../../../kit/index.ts';
import { builtInEnv, pluginCopiers } from '../children/pod.ts';
import { type Attachment, attachmentsOf, entriesOf, MAX_MOUNTS, VOLUME_OPTIONS } from '../children/volumes.ts';
import { pvcTemplates } from '../children/workloads.ts';
import { BOOKIE, CONTROLLER, SEGMENT_STORE } from '../names.ts';
import type { Role, Topology } from '../topology.ts';
import { checkName, optionPath, pravegaPath, type Rule } from './rule.ts';

type RoleRule = (role: Role, topology: Topology) => Iterable<Finding>;

export const podRules: readonly Rule[] = [
  volumeOptions,
  references,
  plugins,
  (topology) => {
    const rules: RoleRule[] = [basics, environment, volumes, containers];
    const all = topology.roles.flatMap((role) => rules.flatMap((rule) => [...rule(role, topology)]));
    // Both kinds of pod share some fields.
    return new Map(all.map((found) => [JSON.stringify(found), found])).values();
  },
];

export function envPath({ component }: Role): Path {
  return pravegaPath(component === CONTROLLER ? 'controllerEnvVars' : 'segmentStoreContainerEnv');
}

function* volumeOptions({ isAlpha, options }: Topology): Iterable<Finding> {
  for (const [key, { syntax, shape }] of isAlpha ? [] : Object.entries(VOLUME_OPTIONS)) {
    const entries = entriesOf(options, key);
    if (entries.length > MAX_MOUNTS)
      yield problem(optionPath(key), `must list at most ${MAX_MOUNTS} mounts`, 'TooLarge');
    if (entries.every((entry) => syntax.test(entry))) continue;
    yield problem(optionPath(key), `must be a list of ${shape}, separated by commas`, 'BadFormat');
  }
}

function* references({ pravega }: Topology): Iterable<Finding> {
  yield* checkName(pravega.segmentStoreEnvVars?.trim(), pravegaPath('segmentStoreEnvVars'));
  const { secret, mountPath } = pravega.segmentStoreSecret ?? {};
  if (!mountPath) yield* checkName(secret?.trim(), pravegaPath('segmentStoreSecret', 'secret'));
}

function* plugins({ pravega }: Topology): Iterable<Finding> {
  for (const [index, { image, source }] of (pravega.authImplementations?.authHandlers ?? []).entries()) {
    const path = pravegaPath('authImplementations', 'authHandlers', index);
    yield* checkFormat(image, 'image', [...path, 'image']);
    if (!source) yield problem([...path, 'source'], 'is required', 'Required');
  }
}

function* basics(role: Role, { spec }: Topology): Iterable<Finding> {
  const { pathOf, repository } = role;
  if (!formats.image.test(repository) || parseImage(repository).repository !== repository) {
    const image = [role.component === BOOKIE ? 'bookkeeper' : 'pravega', 'image'];
    const path = ['spec', ...image, ...(valueAt(spec, [...image, 'repository']) ? [] : ['imageSpec']), 'repository'];
    yield problem(
      path,
      'must be an image without a tag, a digest or white space; spec.version is the tag',
      'BadFormat',
    );
  }
  yield* checkName(role.serviceAccountName, pathOf('ServiceAccountName'));
  const names = { resources: 'Resources', tolerations: 'PodTolerations', affinity: 'PodAffinity' };
  yield* checkPodOptions(role, (key) => pathOf(names[key]));
  yield* checkPodSecurityContext(role.securityContext, pathOf('SecurityContext'));
  if ((role.probes?.livenessProbe?.successThreshold ?? 1) > 1) {
    yield problem([...pathOf('Probes'), 'livenessProbe', 'successThreshold'], 'must be 1');
  }
  if ('controller-uid' in role.labels) {
    yield problem([...pathOf('PodLabels'), 'controller-uid'], 'is set by Metacontroller', 'Reserved');
  }
}

function environment(role: Role, topology: Topology): Iterable<Finding> {
  return checkEnv(role.env, envPath(role), new Map(builtInEnv(topology, role.component).map(({ name }) => [name, ''])));
}

function attachmentsFor(role: Role, topology: Topology): Attachment[] {
  const pvcs = pvcTemplates(topology, { role, version: topology.spec.version });
  return attachmentsOf(
    topology,
    role.component,
    pvcs.map(({ metadata }) => metadata?.name ?? ''),
  );
}

function* volumes(role: Role, topology: Topology): Iterable<Finding> {
  const attachments = attachmentsFor(role, topology);
  const [byPath, byName] = [new Map<string, Attachment>(), new Map<string, Attachment>()];
  for (const attachment of attachments) {
    const { mount, source, path, secretPath = path } = attachment;
    yield* checkName(source?.secret?.secretName, secretPath);
    yield* checkFormat(mount.name, 'dnsLabel', path, "a volume's name must be");
    if (source?.hostPath?.path.split('/').includes('..')) yield problem(path, "a host path must not hold '..'");
    for (const earlier of new Set([byPath.get(mount.mountPath), byName.get(mount.name)])) {
      if (earlier !== undefined) yield* checkDistinct(earlier, attachment);
    }
    byPath.set(mount.mountPath, attachment);
    byName.set(mount.name, attachment);
  }
}

function* checkDistinct(earlier: Attachment, { mount, source, path }: Attachment): Iterable<Finding> {
  // Option volumes come first, and are the ones that the user can rename.
  const blamed = earlier.path.includes('options') ? earlier.path : path;
  const isOneMap = source?.configMap !== undefined && earlier.source?.configMap !== undefined;
  if (earlier.mount.mountPath === mount.mountPath) {
    yield problem(blamed, `two volumes are mounted at ${quote(mount.mountPath)}`, 'Duplicate');
  } else if (earlier.mount.name === mount.name && !isOneMap) {
    yield problem(blamed, `two volumes are named ${quote(mount.name)}`, 'Duplicate');
  }
}

/** These lists are not in the schema field by field, so nothing about their items is taken on trust. */
function* containers(role: Role, topology: Topology): Iterable<Finding> {
  const { segmentStoreContainers, segmentStoreAdditionalVolumes } =
    role.component === SEGMENT_STORE ? topology.pravega : {};
  const volumeNames = new Set(attachmentsFor(role, topology).map(({ mount }) => mount.name));
  for (const [index, volume] of (segmentStoreAdditionalVolumes ?? []).entries()) {
    yield* reserveName(volume, volumeNames, pravegaPath('segmentStoreAdditionalVolumes', index));
  }
  const names = new Set([role.component, ...pluginCopiers(topology, role.component).map(({ name }) => name)]);
  const lists = { InitContainers: role.initContainers, Containers: segmentStoreContainers };
  for (const [field, list = []] of Object.entries(lists)) {
    for (const [index, container] of list.entries()) {
      const path = [...role.pathOf(field), index];
      yield* reserveName(container, names, path);
      yield* checkContainer(container, volumeNames, path);
    }
  }
}

/** Adds the item's name to `taken`. */
function* reserveName(item: unknown, taken: Set<string>, path: Path): Iterable<Finding> {
  const name = valueAt(item, ['name']);
  if (typeof name !== 'string' || !formats.dnsLabel.test(name)) {
    yield problem([...path, 'name'], `must be ${formats.dnsLabel.expected}`, 'BadFormat');
    return;
  }
  if (taken.has(name)) yield problem([...path, 'name'], `${quote(name)} is already in use in this pod`, 'Duplicate');
  taken.add(name);
}

function* checkContainer(container: unknown, volumeNames: ReadonlySet<unknown>, path: Path): Iterable<Finding> {
  yield* checkFormat(valueAt(container, ['image']), 'image', [...path, 'image']);
  const mounts = valueAt(container, ['volumeMounts']) ?? [];
  if (!Array.isArray(mounts)) {
    yield problem([...path, 'volumeMounts'], 'must be a list', 'WrongType');
    return;
  }
  for (const index of mounts.keys()) {
    if (volumeNames.has(valueAt(mounts, [index, 'name']))) continue;
    yield problem([...path, 'volumeMounts', index, 'name'], 'must name a volume of this pod', 'NotFound');
  }
}

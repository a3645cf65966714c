import {
  admissionProblem,
  compareQuantities,
  type Finding,
  isBelow,
  type Path,
  problem,
  warning,
} from '../../../kit/index.ts';
import { backEndsOf, firstGiven } from '../defaults.ts';
import type { PvcTemplate } from '../fields/schema.ts';
import { BOOKIE_PVCS } from '../names.ts';
import { hasCache, type Topology, versionsInUse } from '../topology.ts';
import { checkName, pravegaPath, type Rule } from './rule.ts';

export const storageRules: readonly Rule[] = [longTermStore, ecsAddress, oneBackEnd, pvcs];

function* longTermStore({ store: { filesystem, ecs, hdfs }, storeField }: Topology): Iterable<Finding> {
  function* required(value: string | undefined, ...path: string[]): Iterable<Finding> {
    if (!value?.trim()) yield problem(pravegaPath(storeField, ...path), 'is required', 'Required');
  }
  if (filesystem) {
    const path = ['filesystem', 'persistentVolumeClaim', 'claimName'];
    yield* required(filesystem.persistentVolumeClaim?.claimName, ...path);
    yield* checkName(filesystem.persistentVolumeClaim?.claimName, pravegaPath(storeField, ...path));
  }
  if (ecs) {
    yield* required(ecs.bucket, 'ecs', 'bucket');
    yield* required(firstGiven(ecs.configUri, ecs.uri), 'ecs', 'configUri');
    yield* required(ecs.credentials, 'ecs', 'credentials');
    yield* checkName(ecs.credentials?.trim(), pravegaPath(storeField, 'ecs', 'credentials'));
  }
  if (hdfs) yield* required(hdfs.uri, 'hdfs', 'uri');
}

function* ecsAddress(topology: Topology): Iterable<Finding> {
  const { store, storeField } = topology;
  if (!firstGiven(store.ecs?.configUri, store.ecs?.uri)?.trim()) return;
  for (const version of versionsInUse(topology)) {
    const name = isBelow(version, '0.7.0') ? 'uri' : 'configUri';
    if (store.ecs?.[name]?.trim()) continue;
    const message = `is required for Pravega ${version}, whose image waits for ever without it`;
    yield admissionProblem(pravegaPath(storeField, 'ecs', name), message, 'Required');
    return;
  }
}

function* oneBackEnd({ pravega, storeField, isAlpha }: Topology): Iterable<Finding> {
  const given = (['tier2', 'longtermStorage'] as const).flatMap((field) =>
    backEndsOf(pravega[field], false).map((kind) => [field, kind]),
  );
  const [used = ''] = backEndsOf(pravega[storeField], isAlpha);
  for (const path of given.filter(([field, kind]) => field !== storeField || kind !== used)) {
    yield warning(pravegaPath(...path), `has no effect; the long-term store is ${storeField}.${used}`, 'NoEffect');
  }
}

/** The PVC templates that `spec.version` uses. */
export function pvcTemplatesOf(topology: Topology): { path: Path; template: PvcTemplate }[] {
  const { spec, pravega, bookkeeper } = topology;
  const cache = hasCache(topology, spec.version) ? pravega.cacheVolumeClaimTemplate : undefined;
  const ofBookies = BOOKIE_PVCS.map((name) => `${name}VolumeClaimTemplate` as const).map((key) => ({
    path: ['spec', 'bookkeeper', 'storage', key],
    template: bookkeeper.storage?.[key],
  }));
  return [...ofBookies, { path: pravegaPath('cacheVolumeClaimTemplate'), template: cache }].flatMap(
    ({ path, template }) => (template ? [{ path, template }] : []),
  );
}

function* pvcs(topology: Topology): Iterable<Finding> {
  for (const { path, template } of pvcTemplatesOf(topology)) {
    const { accessModes = [], resources, storageClassName } = template;
    if (accessModes.length === 0) yield problem([...path, 'accessModes'], 'is required', 'Required');
    if (accessModes.length > 1 && accessModes.includes('ReadWriteOncePod')) {
      yield problem([...path, 'accessModes'], 'must hold no other mode beside ReadWriteOncePod', 'Inconsistent');
    }
    if (compareQuantities(resources?.requests?.storage ?? '0', '0') <= 0) {
      yield problem([...path, 'resources', 'requests', 'storage'], 'must be more than zero', 'OutOfRange');
    }
    yield* checkName(storageClassName, [...path, 'storageClassName']);
  }
}

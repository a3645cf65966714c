// Claims are never deleted here, nor by anything that we create. A failure to patch one blocks nothing else.
import {
  type BuiltInEffect,
  compareQuantities,
  type KubeObject,
  ordinalIn,
  patchObject,
  type PersistentVolume,
  type PersistentVolumeClaim,
  persistentVolumeClaims,
  persistentVolumes,
  type ResourceType,
  type SyncInput,
} from '../../../kit/index.ts';
import type { Spec } from '../defaults.ts';
import { announced } from '../effects.ts';
import { CLAIM_TEMPLATE, POD_NAME_ANNOTATION, setName } from '../names.ts';
import { MAX_PODS, type Settings } from '../schema.ts';
import { placeIn } from '../sharding/names.ts';

type Texts = Readonly<Record<string, string | undefined>>;

const COPIED_LABELS = ['name', 'managed-by', 'instance', 'component'].map((key) => `app.kubernetes.io/${key}`);

/** Those that scaling in has left behind included. */
export function boundClaims(input: SyncInput<Spec>): PersistentVolumeClaim[] {
  return input.related
    .list(persistentVolumeClaims)
    .filter((claim) => ordinalOf(claim, input) !== undefined && claim.status?.phase === 'Bound')
    .filter(({ metadata }) => metadata.deletionTimestamp === undefined);
}

function ordinalOf({ metadata }: PersistentVolumeClaim, { parent }: SyncInput<Spec>): number | undefined {
  const { name } = parent.metadata;
  if (parent.spec.mode === 'cluster') return placeIn(metadata.name, `${CLAIM_TEMPLATE}-${name}`)?.ordinal;
  return ordinalIn(metadata.name, `${CLAIM_TEMPLATE}-${setName(name, 'redis')}`);
}

/** How many servers it takes to read every volume that may hold data. Before any master, only older ones can. */
export function serversForAllVolumes(input: SyncInput<Spec>, hasHadMaster: boolean): number {
  const created = input.parent.metadata.creationTimestamp ?? '';
  const used = boundClaims(input).filter(
    ({ metadata }) => hasHadMaster || (metadata.creationTimestamp ?? '') < created,
  );
  const ordinals = used.map((claim) => ordinalOf(claim, input) ?? 0).filter((ordinal) => ordinal < MAX_PODS);
  return Math.max(-1, ...ordinals) + 1;
}

export function volumeEffects(
  input: SyncInput<Spec, unknown, Settings>,
  volumes?: ReadonlyMap<string, PersistentVolume>,
): BuiltInEffect[] {
  return boundClaims(input).flatMap((claim) => {
    const annotations = { [POD_NAME_ANNOTATION]: claim.metadata.name.slice(CLAIM_TEMPLATE.length + 1) };
    const volume = volumes?.get(claim.metadata.name);
    const isItsOwn = volume !== undefined && volume.spec?.claimRef?.uid === claim.metadata.uid;
    return [
      ...claimPatch(claim, { ...annotations, ...keptFromArgo(claim) }, input.parent.spec),
      ...(isItsOwn ? volumePatch(volume, claim, { ...annotations, ...keptFromArgo(volume) }, input) : []),
    ];
  });
}

/**
 * Argo CD takes whatever has no owner, and its application's name in the instance label, for its own, and prunes it.
 * A StatefulSet's claim template is immutable, so each object is patched. An option that the user has set stays.
 */
function keptFromArgo({ metadata: { annotations = {} } }: KubeObject): Texts {
  const withOptions = (key: string, wanted: readonly string[]): [string, string] => {
    const given = (annotations[key] ?? '').split(',').filter(Boolean);
    const nameOf = (option: string): string => option.replace(/=.*/, '').trim();
    const missing = wanted.filter((option) => !given.map(nameOf).includes(nameOf(option)));
    return [key, [...given, ...missing].join()];
  };
  return Object.fromEntries([
    withOptions('argocd.argoproj.io/sync-options', ['Prune=false', 'Delete=false']),
    withOptions('argocd.argoproj.io/compare-options', ['IgnoreExtraneous']),
  ]);
}

/** The annotations go first and alone, as a class that cannot grow volumes would refuse the two together. */
function claimPatch(claim: PersistentVolumeClaim, annotations: Texts, { redis }: Spec): BuiltInEffect[] {
  const missing = differing(annotations, claim.metadata.annotations);
  if (missing !== undefined) return [patch(persistentVolumeClaims, claim, { metadata: { annotations: missing } })];
  const { storage } = redis.requests;
  if (compareQuantities(claim.spec?.resources?.requests?.storage ?? storage, storage) >= 0) return [];
  return [patch(persistentVolumeClaims, claim, { spec: { resources: { requests: { storage } } } })];
}

function volumePatch(
  volume: PersistentVolume,
  claim: PersistentVolumeClaim,
  annotations: Texts,
  { parent, settings }: SyncInput<Spec, unknown, Settings>,
): BuiltInEffect[] {
  const labels = {
    ...Object.fromEntries(COPIED_LABELS.map((key) => [key, claim.metadata.labels?.[key]])),
    'app.kubernetes.io/namespace': parent.metadata.namespace,
  };
  const metadata = {
    labels: differing(labels, volume.metadata.labels),
    annotations: differing(annotations, volume.metadata.annotations),
  };
  const current = volume.spec?.persistentVolumeReclaimPolicy;
  // Whoever set a volume to Retain may not be the one who can edit this resource.
  const wanted = current === 'Retain' && !settings.allowVolumeDeletion ? current : parent.spec.pvReclaimPolicy;
  const spec = differing({ persistentVolumeReclaimPolicy: wanted }, { persistentVolumeReclaimPolicy: current });
  return (spec ?? metadata.labels ?? metadata.annotations)
    ? [patch(persistentVolumes, volume, { metadata, spec })]
    : [];
}

function differing(wanted: Texts, current: Texts = {}): Texts | undefined {
  const entries = Object.entries(wanted).filter(([key, value]) => value !== undefined && current[key] !== value);
  return entries.length === 0 ? undefined : Object.fromEntries(entries);
}

function patch(resource: ResourceType, object: KubeObject, merge: Record<string, unknown>): BuiltInEffect {
  const effect = { ...patchObject(resource, object, { merge }), optional: true };
  return announced(effect, 'Patch', `${resource.kind} ${object.metadata.name}`);
}

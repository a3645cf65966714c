// spec.highAvailabilityMode: members are spread over nodes or zones, and keep their backups in another one.
import {
  type Condition,
  condition,
  type Finding,
  HOSTNAME_LABEL,
  type JsonRecord,
  listBriefly,
  type Pod,
  type PodTemplate,
  problem,
  replicasOf,
  type StatefulSet,
} from '../../../kit/index.ts';
import { labelsOf, POD_ANNOTATIONS, ZONE_LABEL } from '../names.ts';
import type { Hazelcast, Spec } from './defaults.ts';

export const PLACE_VARIABLE = 'KEELHOOK_PLACE';
export const PLACE_PROPERTY = 'keelhook.place';
/** No label can have this value. */
export const NO_ZONE = '(none)';

interface Mode {
  readonly name: string;
  readonly unit: string;
  readonly topologyKey: string;
  /** Where in its pod a member finds its place. */
  readonly fieldPath: string;
  readonly placeOf: (pod: Pod) => string | undefined;
}

const MODES: readonly Mode[] = [
  {
    name: 'NODE',
    unit: 'node',
    topologyKey: HOSTNAME_LABEL,
    fieldPath: 'spec.nodeName',
    placeOf: ({ spec }) => spec?.nodeName,
  },
  {
    name: 'ZONE',
    unit: 'zone',
    topologyKey: ZONE_LABEL,
    fieldPath: `metadata.annotations['${POD_ANNOTATIONS.zone}']`,
    placeOf: ({ metadata }) => metadata.annotations?.[POD_ANNOTATIONS.zone],
  },
];

export function modeOf({ highAvailabilityMode }: Spec): Mode | undefined {
  return MODES.find(({ name }) => name === highAvailabilityMode);
}

/** Not NODE_AWARE or ZONE_AWARE: discovery through DNS sets the attributes that those read to "unknown". */
export function partitionGroups(spec: Spec): JsonRecord | undefined {
  return (
    modeOf(spec) && {
      'partition-group': { enabled: true, 'group-type': 'PLACEMENT_AWARE' },
      'member-attributes': { 'hazelcast.partition.group.placement': { value: `\${${PLACE_PROPERTY}}` } },
    }
  );
}

type Spread = NonNullable<PodTemplate['spec']>['topologySpreadConstraints'];

/** A constraint of the user's on the same key takes the place of ours. */
export function spreadOf({ metadata, spec }: Hazelcast): Spread {
  const given = spec.scheduling?.topologySpreadConstraints;
  const topologyKey = modeOf(spec)?.topologyKey;
  if (topologyKey === undefined || given?.some((other) => other.topologyKey === topologyKey)) return given;
  const labelSelector = { matchLabels: labelsOf(metadata.name) };
  return [...(given ?? []), { maxSkew: 1, topologyKey, whenUnsatisfiable: 'ScheduleAnyway', labelSelector }];
}

const WHY_FIXED = 'members that group their backups in different ways do not work together';

/** A failed cluster may be undoing a change that got past admission. The plan still guards it. */
export function* checkModeChange({ spec }: Hazelcast, old: Hazelcast): Iterable<Finding> {
  if (modeOf(spec) === modeOf(old.spec) || old.spec.clusterSize === 0 || old.status?.phase === 'Failed') return;
  yield problem(['spec', 'highAvailabilityMode'], `cannot be updated: ${WHY_FIXED}`, 'Immutable');
}

/** The members share one config file, so with the new mode in it none that restarts could join again. */
export function whyModeIsFixed(
  { spec }: Hazelcast,
  set: StatefulSet | undefined,
  own: readonly Pod[],
): string | undefined {
  if (set === undefined || spec.clusterSize === 0) return undefined;
  const running = [...own, ...(replicasOf(set) > 0 ? [set.spec?.template] : [])]
    .map((pod) => pod?.metadata?.annotations?.[POD_ANNOTATIONS.mode] ?? 'none')
    .find((name) => name !== (modeOf(spec)?.name ?? 'none'));
  return (
    running && `Nothing is changed until spec.highAvailabilityMode is that of the members (${running}): ${WHY_FIXED}`
  );
}

/** The spread is only a preference, so this says how it came out. */
export function spreadCondition(spec: Spec, members: readonly Pod[]): Condition | undefined {
  const mode = modeOf(spec);
  if (mode === undefined) return undefined;
  const report = (holds: boolean, reason: string, message: string): Condition =>
    condition('HighlyAvailable', holds, reason, message);
  const lost = members.filter((pod) => mode.placeOf(pod) === NO_ZONE).map(({ metadata }) => metadata.name);
  const { size } = new Set(members.flatMap((pod) => mode.placeOf(pod) ?? []));
  const cost = size === 1 ? `. No entry has a backup, as none is kept in its own ${mode.unit}` : '';
  if (lost.length > 0)
    return report(false, 'NoZone', `Started on a node without ${ZONE_LABEL}: ${listBriefly(lost)}${cost}`);
  return size > 1
    ? report(true, 'Spread', `The ready members span ${size} ${mode.unit}s`)
    : report(false, 'NotSpread', `The ready members do not span two ${mode.unit}s${cost}`);
}

// The parts of a pod that its kind relies on, and that overrides must therefore leave as they are.
import { posix } from 'node:path';
import { fieldName, type Finding, problem, quote, warning } from '../../base/findings.ts';
import { isRecord, listAt, type Path, sameJson, textAt, valueAt } from '../../base/json.ts';
import { CONTAINER_LISTS, HANDLERS } from './rules.ts';

/** What a template does not show of its kind's needs. */
export interface PodNeeds {
  /** The field from which the kind sizes the memory of the first container's program, if it does. */
  readonly memoryField?: Path;
  /** The PVC templates of the workload. */
  readonly claims?: readonly string[];
  /** Names that the kind gives to running pods, or uses only in some cases. */
  readonly reserved?: {
    readonly labels?: readonly string[];
    readonly annotations?: readonly string[];
    readonly volumes?: readonly string[];
    /** Of the first container. */
    readonly isVariable?: (name: string) => boolean;
  };
}

/** Set on each pod by its workload's controller. */
const CONTROLLER_LABELS = [
  ...['controller-revision-hash', 'pod-template-hash'],
  ...['statefulset.kubernetes.io/pod-name', 'apps.kubernetes.io/pod-index'],
];

const FIXED_POD_FIELDS = {
  activeDeadlineSeconds: 'is not allowed in the pods of a workload',
  hostname: 'cannot be set: each pod goes by its own name',
  hostnameOverride: 'cannot be set: each pod goes by its own name',
  subdomain: 'cannot be set: each pod goes by its own name',
  serviceAccount: 'is deprecated; use serviceAccountName',
};

const taken = (path: Path, what: string): Finding =>
  problem(path, `cannot change or remove ${what}, which Keelhook sets`, 'Reserved');
const reserved = (path: Path): Finding => problem(path, 'is reserved for Keelhook and Kubernetes', 'Reserved');

/** What `merged` has changed or lost of `base`. Paths start in `base`. */
export function* checkKept(base: object, merged: object, needs: PodNeeds): Iterable<Finding> {
  for (const [map, what] of Object.entries({ labels: 'the label', annotations: 'the annotation' })) {
    for (const [key, value] of Object.entries(valueAt(base, ['metadata', map]) ?? {})) {
      const path = ['metadata', map, key];
      if (valueAt(merged, path) !== value) yield taken(path, `${what} ${quote(key)}`);
    }
  }
  // The size and medium of scratch space are the user's to choose.
  const source = (volume: unknown): unknown =>
    isRecord(volume) && volume.emptyDir !== undefined ? { ...volume, emptyDir: {} } : volume;
  for (const { id, before, after, path } of pairs(base, merged, ['spec', 'volumes'], 'name')) {
    if (!sameJson(source(before), source(after))) yield taken(path, `the volume ${id}`);
  }
  for (const list of CONTAINER_LISTS) {
    for (const { id, before, after, path } of pairs(base, merged, ['spec', list], 'name')) {
      if (after === undefined) yield taken(path, `the container ${id}`);
      else yield* checkContainerKept(before, after, path);
    }
  }
  yield* checkLimitsKept(base, merged, needs);
}

function* checkContainerKept(before: unknown, after: unknown, path: Path): Iterable<Finding> {
  const isChanged = (...key: Path): boolean => !sameJson(valueAt(before, key), valueAt(after, key));
  const isSet = (...key: Path): boolean => valueAt(before, key) !== undefined;
  for (const key of ['image', 'command', 'args', 'workingDir', 'restartPolicy']) {
    if (isChanged(key))
      yield problem([...path, key], 'cannot be changed in a container that Keelhook sets', 'Reserved');
  }
  if (isSet('lifecycle', 'preStop') && isChanged('lifecycle', 'preStop')) {
    yield taken([...path, 'lifecycle', 'preStop'], 'the preStop hook');
  }
  if (isSet('readinessProbe') && HANDLERS.some((handler) => isChanged('readinessProbe', handler))) {
    yield problem([...path, 'readinessProbe'], 'paces restarts, so only its timing can be changed', 'Reserved');
  }
  if (listAt(before, ['envFrom']).some((_source, index) => isChanged('envFrom', index))) {
    yield problem([...path, 'envFrom'], "replaces the whole list, so it must start with Keelhook's items", 'Reserved');
  }
  const withoutHostPort = (item: unknown): unknown => isRecord(item) && { ...item, hostPort: 0, hostIP: '' };
  for (const [list, key, what] of [
    ['env', 'name', 'the variable'],
    ['ports', 'containerPort', 'the port'],
    ['volumeMounts', 'mountPath', 'the mount at'],
  ] as const) {
    for (const item of pairs(before, after, [list], key)) {
      if (sameJson(withoutHostPort(item.before), withoutHostPort(item.after))) continue;
      yield taken([...path, ...item.path], `${what} ${item.id}`);
    }
  }
}

function* checkLimitsKept(base: object, merged: object, { memoryField }: PodNeeds): Iterable<Finding> {
  const [main] = pairs(base, merged, ['spec', 'containers'], 'name');
  for (const section of main?.after === undefined ? [] : ['requests', 'limits']) {
    const key = ['resources', section, 'memory'];
    if (memoryField === undefined || valueAt(main?.before, key) === valueAt(main?.after, key)) continue;
    const message = `must be set in ${fieldName(memoryField)}, from which Keelhook sizes the program`;
    yield problem(['spec', 'containers', 0, ...key], message, 'Reserved');
  }
  const path = ['spec', 'terminationGracePeriodSeconds'];
  const [needed = 0, given = 0] = [base, merged].map((side) => Number(valueAt(side, path) ?? DEFAULT_GRACE_SECONDS));
  if (given < needed) yield warning(path, `is below ${needed}, so a pod may be killed while it stops`, 'DataRisk');
}

const DEFAULT_GRACE_SECONDS = 30;

/** Each item of a list in `before`, with the item of that key in `after`. */
function pairs(
  before: unknown,
  after: unknown,
  path: Path,
  key: string,
): { id: string; before: unknown; after: unknown; path: Path }[] {
  const later = new Map(listAt(after, path).map((item) => [valueAt(item, [key]), item]));
  return listAt(before, path).map((item, index) => {
    const id = valueAt(item, [key]);
    const shown = typeof id === 'string' ? quote(id) : String(Number(id));
    return { id: shown, before: item, after: later.get(id), path: [...path, index] };
  });
}

/** What a template has that is not the user's to add. Paths start in `template`. */
export function* checkAdded(template: object, base: object, needs: PodNeeds): Iterable<Finding> {
  const { labels = [], annotations = [], volumes = [], isVariable } = needs.reserved ?? {};
  const isSet = (path: Path): boolean => valueAt(template, path) !== undefined;
  yield* [
    ...[...CONTROLLER_LABELS, ...labels].map((key) => ['metadata', 'labels', key]),
    ...annotations.map((key) => ['metadata', 'annotations', key]),
  ]
    .filter(isSet)
    .map(reserved);
  for (const [key, message] of Object.entries(FIXED_POD_FIELDS)) {
    if (isSet(['spec', key])) yield problem(['spec', key], message, 'Forbidden');
  }
  if ((textAt(template, 'spec', 'restartPolicy') ?? 'Always') !== 'Always') {
    yield problem(['spec', 'restartPolicy'], 'must be Always', 'NotSupported');
  }
  const added = (path: Path, isReserved: (name: string) => boolean): Path[] =>
    pairs(template, base, path, 'name')
      .filter(({ before, after }) => after === undefined && isReserved(textAt(before, 'name') ?? ''))
      .map((item) => [...item.path, 'name']);
  yield* added(['spec', 'volumes'], (name) => [...volumes, ...(needs.claims ?? [])].includes(name)).map(reserved);
  yield* added(['spec', 'containers', 0, 'env'], (name) => isVariable?.(name) === true).map(reserved);
  yield* checkHiding(template, base, needs);
}

/** A new directory beside configuration files does no harm. A file among them, or anything on the data, may. */
function* checkHiding(template: object, base: object, { claims = [] }: PodNeeds): Iterable<Finding> {
  const path = ['spec', 'containers', 0, 'volumeMounts'];
  const directoryOf = (mount: unknown): string => posix.join('/', textAt(mount, 'mountPath') ?? '', '/');
  const scratch = new Set(
    listAt(base, ['spec', 'volumes']).flatMap((volume) =>
      valueAt(volume, ['emptyDir']) ? textAt(volume, 'name') : [],
    ),
  );
  const own = new Map(listAt(base, path).map((mount) => [directoryOf(mount), textAt(mount, 'name') ?? '']));
  for (const { before: mount, after, path: at } of pairs(template, base, path, 'mountPath')) {
    if (after !== undefined) continue;
    const directory = directoryOf(mount);
    const [outer, volume = ''] = [...own].findLast(([other]) => directory.startsWith(other)) ?? [];
    if (outer === undefined) continue;
    const isFile = (textAt(mount, 'subPath') ?? textAt(mount, 'subPathExpr')) !== undefined;
    if (outer !== directory && !claims.includes(volume) && (!isFile || scratch.has(volume))) continue;
    yield problem([...at, 'mountPath'], `would hide files of Keelhook's volume ${quote(volume)}`, 'Reserved');
  }
}

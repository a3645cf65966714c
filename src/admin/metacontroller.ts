import type { AdminApi } from '../cluster/admin-api.ts';
import { isList, isRecord, listAt, valueAt } from '../kit/base/json.ts';
import { isBelow, parseImage } from '../kit/kube/image.ts';
import { type AnyObject, type ResourceType, selectorText, splitApiVersion } from '../kit/kube/objects.ts';
import { deployments, statefulSets } from '../kit/kube/resources.ts';
import { replicasOf, type Workload } from '../kit/workload/rollout.ts';
import { LABELS } from '../manifests/target.ts';
import { CONTROLLER_TYPES, crds, describe } from './resources.ts';

export const INSTALL_METACONTROLLER = 'Install it: kubectl apply -k manifests/metacontroller';

/** From here on it can call hooks with a CA and a token. */
const OLDEST_VERSION = '4.16.0';

export interface Metacontroller {
  readonly description: string;
  readonly namespace: string;
  /** From its image's tag, if that is a version. */
  readonly version?: string;
  readonly isReady: boolean;
  readonly replicas: number;
  readonly electsLeader: boolean;
  flag(name: string): string | undefined;
}

export async function hasMetacontrollerCrds(api: AdminApi): Promise<boolean> {
  const found = await Promise.all(CONTROLLER_TYPES.map((type) => api.get(crds, crdName(type))));
  return found.every((crd) => crd !== undefined);
}

function crdName({ apiVersion, plural }: ResourceType): string {
  return `${plural}.${splitApiVersion(apiVersion).group}`;
}

export const UPDATE_METACONTROLLER_CRDS =
  "Helm upgrades no CRD, so apply those of Metacontroller's version: kubectl apply --server-side --force-conflicts -f " +
  'https://raw.githubusercontent.com/metacontroller/metacontroller/v4.17.2/manifests/production/metacontroller-crds-v1.yaml';

/** The first of its CRDs that has no place for a field of these controllers, as a sentence. */
export async function outdatedCrd(api: AdminApi, controllers: readonly AnyObject[]): Promise<string | undefined> {
  for (const type of CONTROLLER_TYPES) {
    const crd = await api.get(crds, crdName(type));
    const schema = valueAt(crd, ['spec', 'versions', 0, 'schema', 'openAPIV3Schema']);
    const [field] = controllers
      .filter(({ kind }) => crd !== undefined && kind === type.kind)
      .flatMap(({ spec }) => undeclared({ spec }, schema, ''));
    if (field !== undefined) return `Metacontroller's CRD ${crdName(type)} is too old: it has no ${field.slice(1)}`;
  }
  return undefined;
}

function undeclared(value: unknown, schema: unknown, path: string): string[] {
  if (value === undefined || valueAt(schema, ['x-kubernetes-preserve-unknown-fields']) === true) return [];
  const choices = listAt(schema, ['enum']);
  if (schema === undefined) return [path];
  if (choices.length > 0 && !choices.includes(value)) return [`${path}: ${JSON.stringify(value)}`];
  if (isList(value)) return value.flatMap((item) => undeclared(item, valueAt(schema, ['items']), path));
  return Object.entries(isRecord(value) ? value : {}).flatMap(([key, item]) =>
    undeclared(
      item,
      valueAt(schema, ['properties', key]) ?? valueAt(schema, ['additionalProperties']),
      `${path}.${key}`,
    ),
  );
}

/** By their image, since its manifests and its chart agree on no name or label. The ready ones come first. */
export async function findMetacontrollers(api: AdminApi): Promise<Metacontroller[]> {
  const workloads = await Promise.all([statefulSets, deployments].map((type) => api.list<Workload>(type)));
  const found = workloads.flat().flatMap((workload) => runBy(workload) ?? []);
  return found.sort((a, b) => Number(b.isReady) - Number(a.isReady));
}

/** Of several, one that takes every controller is the likeliest to take ours. */
export async function findMetacontroller(api: AdminApi): Promise<Metacontroller | undefined> {
  const found = await findMetacontrollers(api);
  return found.find((candidate) => !candidate.flag(TARGET_SELECTOR)) ?? found[0];
}

export const TARGET_SELECTOR = 'target-label-selector';

/** The names of our controllers that it runs. The API server reads the selector, as it knows the whole syntax. */
export async function controllersRunBy(api: AdminApi, metacontroller: Metacontroller): Promise<string[]> {
  const selector = [selectorText(LABELS), metacontroller.flag(TARGET_SELECTOR)].filter(Boolean).join();
  const lists = await Promise.all(CONTROLLER_TYPES.map((type) => api.list(type, undefined, selector)));
  return lists.flat().map(({ metadata }) => metadata.name);
}

function runBy(workload: Workload): Metacontroller | undefined {
  const container = workload.spec?.template.spec?.containers.find(({ image = '' }) =>
    /(?:^|\/)metacontroller$/.test(parseImage(image).repository),
  );
  if (container === undefined) return undefined;
  const args = [...(container.command ?? []), ...(container.args ?? [])];
  const words = args.flatMap((word) => (word.startsWith('-') ? word.split(/=(.*)/s, 2) : word));
  return {
    description: describe(workload),
    namespace: workload.metadata.namespace ?? '',
    version: /^v?(\d+\.\d+\.\d+)/.exec(parseImage(container.image ?? '').tag ?? '')?.[1],
    isReady: (workload.status?.readyReplicas ?? 0) > 0,
    replicas: replicasOf(workload),
    electsLeader: /n(?:=(?:1|t|true))?$/i.test(args.findLast((word) => /^--?leader-election(?:=|$)/.test(word)) ?? ''),
    flag: (name) => words.findLast((_word, index) => words[index - 1]?.replace(/^--?/, '') === name),
  };
}

/** Why Keelhook cannot work with it, and what to do. */
export function incompatibility(found: Metacontroller): { cause: string; remedy: string } | undefined {
  const { version = OLDEST_VERSION } = found;
  if (isBelow(version, OLDEST_VERSION)) {
    const cause = `Metacontroller v${version} cannot call hooks with a CA and a token`;
    return { cause, remedy: `Upgrade it to v${OLDEST_VERSION} or later` };
  }
  if ((found.flag('apply-strategy') ?? 'dynamic-apply') === 'dynamic-apply') return undefined;
  const cause = 'Metacontroller does not use its default apply strategy, so a child that is held could lose fields';
  return { cause, remedy: `Remove --apply-strategy from ${found.description}` };
}

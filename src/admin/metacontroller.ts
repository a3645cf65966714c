import type { AdminApi } from '../cluster/admin-api.ts';
import { isBelow, parseImage } from '../kit/kube/image.ts';
import { splitApiVersion } from '../kit/kube/objects.ts';
import { deployments, statefulSets } from '../kit/kube/resources.ts';
import type { Workload } from '../kit/workload/rollout.ts';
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
  flag(name: string): string | undefined;
}

export async function hasMetacontrollerCrds(api: AdminApi): Promise<boolean> {
  const names = CONTROLLER_TYPES.map(({ apiVersion, plural }) => `${plural}.${splitApiVersion(apiVersion).group}`);
  return (await Promise.all(names.map((name) => api.get(crds, name)))).every((crd) => crd !== undefined);
}

/** By its image, since its manifests and its chart agree on no name or label. */
export async function findMetacontroller(api: AdminApi): Promise<Metacontroller | undefined> {
  for (const type of [statefulSets, deployments]) {
    const found = (await api.list<Workload>(type)).flatMap((workload) => runBy(workload) ?? []);
    if (found.length > 0) return found.find(({ isReady }) => isReady) ?? found[0];
  }
  return undefined;
}

function runBy(workload: Workload): Metacontroller | undefined {
  const container = workload.spec?.template.spec?.containers.find(({ image = '' }) =>
    /(?:^|\/)metacontroller$/.test(parseImage(image).repository),
  );
  if (container === undefined) return undefined;
  const words = [...(container.command ?? []), ...(container.args ?? [])].flatMap((word) => word.split('='));
  return {
    description: describe(workload),
    namespace: workload.metadata.namespace ?? '',
    version: /^v?(\d+\.\d+\.\d+)/.exec(parseImage(container.image ?? '').tag ?? '')?.[1],
    isReady: (workload.status?.readyReplicas ?? 0) > 0,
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

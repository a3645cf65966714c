// Pods that release 1 made have no agent and no internal users. They run on until the rollout replaces them.
import {
  type Condition,
  condition,
  configMaps,
  findCondition,
  type PodTemplate,
  type StatefulSet,
  type SyncInput,
} from '../../kit/index.ts';
import type { RedisEffect } from './effects.ts';
import { answers, type Group, type Member } from './members.ts';
import { type Component, configMapName } from './names.ts';
import type { Enrolment } from './observations.ts';
import type { Status } from './schema.ts';

const SCRIPTS = ['start.sh', 'ready.sh', 'stop.sh'];
const WAIT_SECONDS = 60;

type Groups = Readonly<Record<Component, Group<{ readonly enrolment: Enrolment }>>>;

function runsOldScripts(spec: PodTemplate['spec']): boolean {
  return spec?.containers.some(({ command }) => command?.includes('/etc/redis/start.sh')) === true;
}

export function isLegacy({ pod }: Member): boolean {
  return runsOldScripts(pod?.spec);
}

/**
 * While Keelhook itself is being upgraded, both releases answer, and each would undo the other's children. So a healthy
 * cluster is left alone for a while. Release 1 ends this condition, which starts the wait anew.
 */
export function migrationWait(
  { parent, now }: SyncInput<unknown, Status>,
  servers: Group<unknown>,
  { conditions }: Status,
): Condition | undefined {
  const isHealthy = conditions.every(
    ({ type, status }) => type === 'Progressing' || (status === 'True') === (type === 'Ready'),
  );
  if (!isHealthy || !runsOldScripts(servers.set?.spec?.template.spec)) return undefined;
  const stored = findCondition(parent.status?.conditions, 'Progressing');
  const since = stored?.status === 'True' ? Date.parse(stored.lastTransitionTime ?? '') : now.getTime();
  if (!(now.getTime() - since < WAIT_SECONDS * 1000)) return undefined;
  return condition(
    'Progressing',
    true,
    'Migrating',
    `The pods are replaced once release 1 of Keelhook has not synced for ${WAIT_SECONDS} s`,
  );
}

/** A running pod reads its probes, its hook and its next start from the ConfigMap, so they stay as they are. */
export function keptScripts({ parent, children }: SyncInput, groups: Groups): Record<string, string> {
  const isOld = (set: StatefulSet | undefined): boolean => runsOldScripts(set?.spec?.template.spec);
  if (!Object.values(groups).some(({ set, members }) => isOld(set) || members.some(isLegacy))) return {};
  const data = children.get(configMaps, configMapName(parent.metadata.name))?.data ?? {};
  return Object.fromEntries(Object.entries(data).filter(([key]) => SCRIPTS.includes(key)));
}

/** Gives them the internal users, so that they can work with new pods. All must accept them before any uses them. */
export function enrolEffects(groups: Groups): RedisEffect[] {
  const step = (from: Enrolment, to: Enrolment): RedisEffect[] =>
    (['redis', 'sentinel'] as const).flatMap((component) =>
      groups[component].members
        .filter(answers)
        .filter(({ info }) => info.enrolment === from)
        .map(({ name }): RedisEffect => ({ type: 'enrol', optional: true, component, pod: name, to })),
    );
  const first = step('none', 'accepts');
  return first.length > 0 ? first : step('accepts', 'uses');
}

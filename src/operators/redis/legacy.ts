// Pods that release 1 made have no agent and no internal users. They run on until the rollout replaces them.
import { configMaps, type PodTemplate, type StatefulSet, type SyncInput } from '../../kit/index.ts';
import type { RedisEffect } from './effects.ts';
import { answers, type Group, type Member } from './members.ts';
import { type Component, configMapName } from './names.ts';
import type { Enrolment } from './observations.ts';

const SCRIPTS = ['start.sh', 'ready.sh', 'stop.sh'];

type Groups = Readonly<Record<Component, Group<{ readonly enrolment: Enrolment }>>>;

function runsOldScripts(spec: PodTemplate['spec']): boolean {
  return spec?.containers.some(({ command }) => command?.includes('/etc/redis/start.sh')) === true;
}

export function isLegacy({ pod }: Member): boolean {
  return runsOldScripts(pod?.spec);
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

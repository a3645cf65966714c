// What Keelhook would do with a parent's children once it has them, worked out in memory.
import { KeelhookError } from '../../kit/base/errors.ts';
import { sameJson } from '../../kit/base/json.ts';
import { isBuiltIn } from '../../kit/contract/effects.ts';
import type { Operator } from '../../kit/contract/operator.ts';
import { acrossNamespaces, type KubeObject, type ObjectSet, sameType } from '../../kit/kube/objects.ts';
import { pods } from '../../kit/kube/resources.ts';
import { healthyCluster } from '../../model/controllers.ts';
import { type SettleOptions, syncUntilSettled, type World } from '../../model/settle.ts';
import { isWorkload, MAX_PODS } from '../../model/workloads.ts';

export interface Forecast {
  readonly children: ObjectSet;
  /** Children, and what effects delete other than pods. */
  readonly deleted: readonly KubeObject[];
}

export interface RolledOut extends Forecast {
  /** The workloads as they were, in the order in which their first pod is replaced. */
  readonly restartOrder: readonly KubeObject[];
}

/** Before any pod has changed. */
export function firstSyncs(operator: Operator, start: World): Promise<Forecast> {
  return follow(operator, start, {});
}

/** Once every pod has been replaced, on a cluster in which nothing fails. */
export async function rolledOut(operator: Operator, { others, ...start }: World): Promise<RolledOut> {
  // The model names a Deployment's pods in its own way, and would count the real ones beside them.
  const world = { ...start, others: others.filter((other) => !sameType(other, pods)) };
  const running = healthyCluster({ world, writes: [], effects: [] });
  const restarted = new Set<KubeObject>();
  const forecast = await follow(operator, running, {
    // Pods are ready at once here, so no wait of a kind's should run out.
    secondsApart: 1,
    mostSyncs: 10 * MAX_PODS,
    react(step) {
      const next = healthyCluster(step);
      const current = acrossNamespaces(next.children);
      for (const workload of start.children.filter(isWorkload)) {
        const { spec, status } = current.find(workload) ?? {};
        const hasNewPod = (status?.updatedReplicas ?? 0) > 0 && !sameJson(spec?.template, workload.spec?.template);
        if (hasNewPod) restarted.add(workload);
      }
      return next;
    },
  });
  return { ...forecast, restartOrder: [...restarted] };
}

async function follow(operator: Operator, start: World, options: SettleOptions): Promise<Forecast> {
  const others = acrossNamespaces(start.others);
  const targets = new Set<KubeObject>();
  const settled = await syncUntilSettled(operator, start, {
    ...options,
    from: new Date(),
    react(step) {
      const { held, effects, world } = step;
      if (held !== undefined) throw new KeelhookError('Denied', `its spec cannot be planned. ${held.message}`);
      for (const effect of effects.filter(isBuiltIn)) {
        const target =
          effect.type === 'delete' ? others.get(effect.resource, effect.name, effect.namespace) : undefined;
        if (target !== undefined && !sameType(target, pods)) targets.add(target);
      }
      return options.react?.(step) ?? world;
    },
  });
  const children = acrossNamespaces(settled.children);
  const dropped = start.children.filter((child) => children.find(child) === undefined);
  return { children, deleted: [...dropped, ...targets] };
}

import type { AdminApi } from '../../cluster/admin-api.ts';
import { valueAt } from '../../kit/base/json.ts';
import type { Operator } from '../../kit/contract/operator.ts';
import { controllerOf, type KubeObject } from '../../kit/kube/objects.ts';
import { hasLabelledChildren, inheritanceOf } from '../inheritance.ts';
import { Inventory } from '../inventory.ts';
import { describe } from '../resources.ts';
import { type AdoptionPlan, planAdoption } from './plan.ts';

export interface AdoptRequest {
  readonly api: AdminApi;
  readonly operators: readonly Operator[];
  readonly apply: boolean;
  readonly report: (line: string) => void;
}

/** Returns whether every parent is, or could be, adopted. One that cannot does not stop the others. */
export async function adopt({ api, operators, apply, report }: AdoptRequest): Promise<boolean> {
  const inventory = new Inventory(api);
  const plans: AdoptionPlan[] = [];
  for (const operator of operators.filter(hasLabelledChildren)) {
    for (const parent of await inventory.parentsOf(operator)) {
      const plan = await planAdoption(api, await inheritanceOf(operator, parent, inventory));
      if (plan !== undefined) plans.push(plan);
    }
  }
  for (const plan of plans) {
    report(`${describePlan(plan).join('\n')}\n`);
    if (!apply || plan.problems.length > 0) continue;
    for (const { type, object, change } of plan.writes) await api.patch(type, object, change);
  }
  const blocked = plans.filter(({ problems }) => problems.length > 0).length;
  report(summary(plans.length - blocked, blocked, apply));
  return blocked === 0;
}

function describePlan(plan: AdoptionPlan): string[] {
  const { parent, unadopted, finalizers, consequences, warnings = [], problems } = plan;
  const { replacedFields = [], changes = [], created = [], restarted = [], deleted } = consequences ?? {};
  const name = ({ kind, metadata }: KubeObject): string => `${kind} ${metadata.name}`;
  const pods = (workload: KubeObject): string => {
    const count = Number(valueAt(workload, ['spec', 'replicas']) ?? 1);
    return `${name(workload)} (${count} ${count === 1 ? 'pod' : 'pods'})`;
  };
  const lines = {
    label: unadopted.map((child) => name(child) + (controllerOf(child) === undefined ? ' (it has no owner)' : '')),
    remove: finalizers.map((finalizer) => `the finalizer ${finalizer}`),
    replace: [...replacedFields].map(([child, fields]) => `${fields.join(', ')} of ${name(child)}`),
    change: [...changes].map(([child, fields]) => [name(child), ...fields].join(`\n${' '.repeat(13)}`)),
    restart: restarted.map(pods),
    create: created.map(name),
    delete: deleted?.length === 0 ? ['nothing'] : (deleted ?? []).map(name),
    warning: warnings,
    blocked: problems,
  };
  return [
    describe(parent),
    ...Object.entries(lines).flatMap(([verb, items]) => items.map((item) => `  ${verb.padEnd(8)} ${item}`)),
  ];
}

function summary(ready: number, blocked: number, apply: boolean): string {
  if (ready + blocked === 0) return 'Nothing to adopt';
  if (apply) return `${ready} adopted, ${blocked} blocked. The changes follow as soon as Keelhook runs`;
  return `${ready} to adopt, ${blocked} blocked. Nothing was changed: stop any original operator, then give --apply`;
}

import type { KubeObject } from '../../kit/kube/objects.ts';
import { hasLabelledChildren, inheritanceOf } from '../inheritance.ts';
import { Inventory } from '../inventory.ts';
import { describe } from '../resources.ts';
import { type Diagnoses, type Diagnosis, type DoctorContext, failure, ok, some } from './check.ts';

/** Metacontroller says nothing when a child's name is taken by an object that it cannot see. */
export async function checkChildren({ api, operators }: DoctorContext): Promise<Diagnoses> {
  const inventory = new Inventory(api);
  const problems: Diagnosis[] = [];
  for (const operator of operators.filter(hasLabelledChildren)) {
    for (const parent of await inventory.parentsOf(operator)) {
      const { unadopted, foreign } = await inheritanceOf(operator, parent, inventory);
      if (unadopted.length > 0) {
        const message = `${describe(parent)} has unadopted children, which are never updated: ${namesOf(unadopted)}`;
        problems.push(failure(message, 'Run "keelhook adopt"'));
      }
      if (foreign.length > 0) {
        const message = `${describe(parent)} cannot adopt objects that Keelhook did not make: ${namesOf(foreign)}`;
        problems.push(failure(message, `Give the ${parent.kind} another name, or see the migration guide`));
      }
    }
  }
  return problems.length > 0 ? problems : ok('none is unadopted');
}

function namesOf(objects: readonly KubeObject[]): string {
  return some(objects.map(({ kind, metadata }) => `${kind} ${metadata.name}`));
}

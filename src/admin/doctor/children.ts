import { installationOf } from '../../kit/contract/operator.ts';
import { inheritanceOf } from '../inheritance.ts';
import { Inventory } from '../inventory.ts';
import { describe } from '../resources.ts';
import { type Diagnoses, type Diagnosis, type DoctorContext, failure, ok, some } from './check.ts';

/** Metacontroller says nothing when a child's name is taken by an object that it cannot see. */
export async function checkChildren({ api, operators }: DoctorContext): Promise<Diagnoses> {
  const inventory = new Inventory(api);
  const problems: Diagnosis[] = [];
  for (const operator of operators.filter((kind) => installationOf(kind).controller && !kind.isDecorator)) {
    for (const parent of await inventory.parentsOf(operator)) {
      const { unadopted } = await inheritanceOf(operator, parent, inventory);
      if (unadopted.length === 0) continue;
      const names = some(unadopted.map(({ kind, metadata }) => `${kind} ${metadata.name}`));
      const remedy = operator.definition.adoption
        ? 'Run "keelhook adopt"'
        : 'Rename or delete those, keeping their PVCs';
      problems.push(failure(`${describe(parent)} has unadopted children, which are never updated: ${names}`, remedy));
    }
  }
  return problems.length > 0 ? problems : ok('none is unadopted');
}

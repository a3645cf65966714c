// Which objects of another operator's making belong to a parent, and what Keelhook would make of them.
import { relatedRules } from '../hooks/customize.ts';
import { PAUSED_ANNOTATION } from '../hooks/holding.ts';
import { childTypesOf, type Operator } from '../kit/contract/operator.ts';
import { readParent } from '../kit/contract/parent.ts';
import { type AnyObject, controllerOf, type KubeObject, withAnnotations } from '../kit/kube/objects.ts';
import { step, type World } from '../model/settle.ts';
import { type Inventory, isLabelledFor } from './inventory.ts';
import { describe } from './resources.ts';

export interface Inheritance {
  /** The kind, set up to plan for any namespace. */
  readonly operator: Operator;
  /** With the parent unpaused, and with every child whether or not it is labelled. */
  readonly world: World;
  /** The children that Metacontroller cannot see. */
  readonly unadopted: readonly KubeObject[];
}

export async function inheritanceOf(kind: Operator, stored: AnyObject, inventory: Inventory): Promise<Inheritance> {
  // Metacontroller disowns unlabelled children even where Keelhook holds everything.
  const operator = { ...kind, site: { ...kind.site, namespaces: undefined } };
  const parent = withAnnotations(stored, { [PAUSED_ANNOTATION]: 'false' });
  const relatedTypes = relatedRules(operator, readParent(operator, parent)).map(({ resource }) => resource);
  const others = await inventory.beside(parent, relatedTypes);
  const candidates = await inventory.beside(parent, childTypesOf(operator));
  const owned = candidates.filter((child) => controllerOf(child)?.uid === parent.metadata.uid);

  // What Metacontroller has already disowned is known only by having the name of a child.
  const { world } = await step(operator, { parent, children: owned, others }, new Date());
  const wanted = new Set(world.children.map(describe));
  const disowned = candidates.filter((child) => controllerOf(child) === undefined && wanted.has(describe(child)));
  const children = [...owned, ...disowned];
  return {
    operator,
    world: { parent, children, others },
    unadopted: children.filter((child) => !isLabelledFor(parent, child)),
  };
}

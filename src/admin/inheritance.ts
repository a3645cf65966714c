// Which objects belong to a parent although another operator, or an earlier parent of its name, made them.
import { relatedRules } from '../hooks/customize.ts';
import { PAUSED_ANNOTATION } from '../hooks/holding.ts';
import { parseOrNothing } from '../kit/base/exact-json.ts';
import { textAt } from '../kit/base/json.ts';
import { childTypesOf, installationOf, type Operator } from '../kit/contract/operator.ts';
import { readParent } from '../kit/contract/parent.ts';
import { CONTROLLER_LABEL, LAST_APPLIED } from '../kit/kube/last-applied.ts';
import { type AnyObject, controllerOf, isTerminating, type KubeObject, withAnnotations } from '../kit/kube/objects.ts';
import { step, type World } from '../model/settle.ts';
import { type Inventory, isLabelledFor } from './inventory.ts';
import { describe } from './resources.ts';

export interface Inheritance {
  /** The kind, set up to plan for any namespace. */
  readonly operator: Operator;
  /** With the parent unpaused, and with every child whether or not it is labelled. */
  readonly world: World;
  /** The children that Metacontroller cannot see, or remembers as another parent's. */
  readonly unadopted: readonly KubeObject[];
  /** Another operator's objects that stand in the way of children, and that this kind cannot adopt. */
  readonly foreign: readonly KubeObject[];
}

/** Whether Metacontroller finds its children by their label. */
export function hasLabelledChildren(operator: Operator): boolean {
  return installationOf(operator).controller && !operator.isDecorator;
}

export async function inheritanceOf(kind: Operator, stored: AnyObject, inventory: Inventory): Promise<Inheritance> {
  // Metacontroller disowns unlabelled children even where Keelhook holds everything.
  const operator = { ...kind, site: { ...kind.site, namespaces: undefined } };
  const parent = withAnnotations(stored, { [PAUSED_ANNOTATION]: 'false' });
  const others = await inventory.within(relatedRules(operator, readParent(operator, parent)));
  const candidates = await inventory.beside(parent, childTypesOf(operator));
  const owned = candidates.filter((child) => controllerOf(child)?.uid === parent.metadata.uid);
  const orphans = candidates.filter((child) => controllerOf(child) === undefined && !isTerminating(child));

  // An orphan is known by having the name of a child, or by having been made for the same parent as one that has.
  const { world } = await step(operator, { parent, children: owned, others }, new Date());
  const wanted = new Set(world.children.map(describe));
  const named = orphans.filter((child) => wanted.has(describe(child)));
  const parents = new Set([...owned, ...named].flatMap((child) => appliedFor(child) ?? []));
  const found = [...owned, ...orphans.filter((child) => named.includes(child) || parents.has(appliedFor(child) ?? ''))];

  const isForeign = (child: KubeObject): boolean =>
    operator.definition.adoption === undefined && appliedFor(child) === undefined && !isLabelledFor(parent, child);
  const children = found.filter((child) => !isForeign(child));
  return {
    operator,
    world: { parent, children, others },
    unadopted: children.filter((child) => !isLabelledFor(parent, child) || isFromEarlierParent(parent, child)),
    foreign: found.filter(isForeign),
  };
}

export function isFromEarlierParent({ metadata: { uid } }: KubeObject, child: KubeObject): boolean {
  return (appliedFor(child) ?? uid) !== uid;
}

/** The uid of the parent for which Metacontroller last wrote this object. A copy under another name has none. */
function appliedFor({ metadata }: KubeObject): string | undefined {
  const applied = parseOrNothing(metadata.annotations?.[LAST_APPLIED]);
  if (textAt(applied, 'metadata', 'name') !== metadata.name) return undefined;
  return textAt(applied, 'metadata', 'labels', CONTROLLER_LABEL);
}

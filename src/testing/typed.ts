// The cluster in memory, with the types that a kind's definition gave it. The model itself knows no kind's types.
import type { KindTypes } from '../kit/contract/inference.ts';
import type { Operator } from '../kit/contract/operator.ts';
import type { AnyObject } from '../kit/kube/objects.ts';
import * as manifests from '../model/manifest.ts';
import * as model from '../model/settle.ts';

type TypesOf<Kind extends Operator> = 'types' extends keyof Kind ? NonNullable<Kind['types']> & KindTypes : KindTypes;

/** A manifest of this kind, as in `Manifest<typeof website>`. */
export type Manifest<Kind extends Operator> = TypesOf<Kind>['manifest'];

export interface World<Kind extends Operator = Operator> extends Omit<model.World, 'parent'> {
  readonly parent: TypesOf<Kind>['parent'] & AnyObject;
}

export interface Step<Kind extends Operator = Operator> extends Omit<model.Step, 'world'> {
  /** After the sync's writes. */
  readonly world: World<Kind>;
}

export interface SettleOptions<Kind extends Operator = Operator> extends Omit<
  model.SettleOptions,
  'observed' | 'react'
> {
  /** Takes the place of the kind's `observe`. */
  readonly observed?: (world: World<Kind>) => TypesOf<Kind>['observed'] | undefined;
  /** What the rest of the cluster does after each sync. By default nothing: no pod starts, and no effect is performed. */
  readonly react?: (step: Step<Kind>) => model.World;
}

/** The world after `kubectl apply`, before any sync. It takes any manifest, so that a test can show one to be denied. */
export const applyManifest = manifests.applyManifest as <Kind extends Operator>(
  operator: Kind,
  manifest: Parameters<typeof manifests.applyManifest>[1],
  world?: Partial<model.World>,
) => Promise<World<Kind>>;

/** Syncs until one changes nothing. Fails on a hot loop, a default that is not idempotent, and an undeclared child. */
export const settle = model.settle as <Kind extends Operator>(
  operator: Kind,
  start: model.World,
  options?: NoInfer<SettleOptions<Kind>>,
) => Promise<World<Kind>>;

import fc from 'fast-check';
import { KeelhookError } from '../kit/base/errors.ts';
import type { JsonRecord } from '../kit/base/json.ts';
import type { Operator } from '../kit/contract/operator.ts';
import type { AnyObject, KubeObject } from '../kit/kube/objects.ts';
import { decoratorsOf } from '../model/decorations.ts';
import { type Hints, strayHints, valuesOf } from './arbitraries.ts';

/** What a schema cannot say about the manifests that its kind admits. */
export interface Generation {
  /** Manifests that are admitted without a warning. Their specs are mixed in with the generated ones. */
  readonly examples?: readonly (KubeObject & { readonly spec?: unknown })[];
  /** For the fields whose values have a syntax, or that a rule would nearly always deny. */
  readonly hints?: Hints;
  /**
   * Values for the fields that an update inherits by design, or that cannot change. Or a function from the new spec
   * and the defaulted old one to the new spec.
   */
  readonly pinned?: JsonRecord | ((spec: JsonRecord, earlier: JsonRecord) => JsonRecord);
}

/** Manifests that fit the kind's schema. Its rules will still deny many. */
export function manifestsOf(operator: Operator, { examples = [], hints = {} }: Generation): fc.Arbitrary<AnyObject> {
  if (operator.decorates !== undefined) return decoratedObjects(operator, examples);
  const { apiVersion, kind } = operator.type;
  const strays = strayHints(operator.specSchema, hints);
  if (strays.length > 0) {
    throw new KeelhookError('InvalidConfiguration', `hints: ${kind} has no field ${strays.join(', ')}`);
  }
  const specs = fc.oneof(
    { arbitrary: valuesOf(operator.specSchema, hints), weight: 10 * Math.max(examples.length, 1) },
    ...examples.map((example) => fc.constant(example.spec ?? {})),
  );
  const metadata = { name: 'generated' };
  return specs.map((spec) => JSON.parse(JSON.stringify({ apiVersion, kind, metadata, spec })) as AnyObject);
}

/** Keelhook has no schema for another's kind. The examples get one name, so that each can be an edit of another. */
function decoratedObjects(operator: Operator, examples: readonly KubeObject[]): fc.Arbitrary<AnyObject> {
  const [first] = examples;
  if (first === undefined || examples.some((example) => decoratorsOf([operator], example).length === 0)) {
    const cause = `give objects of the kind ${operator.type.kind} that ${operator.definition.name} selects, and no others`;
    throw new KeelhookError('InvalidConfiguration', `examples: ${cause}`);
  }
  const { name, namespace } = first.metadata;
  const named = examples.map((example) => ({
    ...example,
    metadata: { ...example.metadata, name, ...(namespace && { namespace }) },
  }));
  return fc.constantFrom(...named);
}

/** The manifest as an edit of `earlier` could have it. */
export function pin({ pinned }: Generation, manifest: AnyObject, earlier: AnyObject): AnyObject {
  if (pinned === undefined) return manifest;
  const spec = manifest.spec as JsonRecord;
  const pinnedSpec = typeof pinned === 'function' ? pinned(spec, earlier.spec as JsonRecord) : { ...spec, ...pinned };
  return { ...manifest, spec: pinnedSpec };
}

// What must hold for every kind. That its children are accepted takes a real API server.
import assert from 'node:assert/strict';
import fc from 'fast-check';
import { childrenOf } from '../hooks/reply.ts';
import { problem, summarize } from '../kit/base/findings.ts';
import { isList, isRecord, type JsonRecord, valueAt } from '../kit/base/json.ts';
import { childTypeOf, type Operator } from '../kit/contract/operator.ts';
import { readParent } from '../kit/contract/parent.ts';
import { objectsSeenBy } from '../kit/contract/scope.ts';
import { lastApplied } from '../kit/kube/last-applied.ts';
import type { AnyObject, KubeObject } from '../kit/kube/objects.ts';
import { admitDocuments } from '../model/admit.ts';
import { asDocument } from '../model/manifest.ts';
import { step } from '../model/settle.ts';
import { corrupted, pathsIn } from './arbitraries.ts';
import { type Generation, manifestsOf, pin } from './generate.ts';
import { stored, Subject } from './subject.ts';

export interface PropertyOptions extends Generation {
  /** Objects that the kind looks up, or relates to. */
  readonly others?: readonly (KubeObject | AnyObject)[];
  /** How many admitted manifests each property gets. 100 by default. */
  readonly runs?: number;
  /** Fixed by default, so that a run can be repeated. */
  readonly seed?: number;
}

/** One test, for any runner. `check` rejects with the cause and the smallest manifest that shows it. */
export interface Property {
  readonly name: string;
  readonly check: () => Promise<void>;
}

const MAX_DENIALS_PER_RUN = 200;
const YEARS_LATER = new Date('2030-01-01');

export function properties(operator: Operator, options: PropertyOptions = {}): Property[] {
  const { examples = [], others = [], runs = 100, seed = 1 } = options;
  assert.ok(Number.isInteger(runs) && runs > 0, 'runs must be a whole number of 1 or more');
  const subject = new Subject(operator, others);
  const manifests = manifestsOf(operator, options);
  const parameters = { seed, numRuns: runs, maxSkipsPerRun: MAX_DENIALS_PER_RUN };
  const forAll =
    <T>(values: fc.Arbitrary<T>, law: (subject: Subject, value: T) => Promise<void> | void) =>
    async (): Promise<void> => {
      const property = fc.asyncProperty(values, async (value) => law(subject, value));
      ensurePassed(await fc.check(property, parameters));
    };
  const edits = fc.record({ a: manifests, b: manifests });
  const broken = fc.record({ object: corrupted(manifests), old: corrupted(manifests) });
  const ofAdmission = {
    ...(examples.length > 0 && { 'the examples are admitted without a warning': () => admitsAll(subject, examples) }),
    'defaulting is idempotent, and its patch applies': forAll(manifests, defaultsOnce),
    'withDefaults leaves its argument alone': forAll(manifests, leavesArgumentAlone),
  };
  const isOwn = operator.decorates === undefined;
  return Object.entries({
    ...(isOwn && ofAdmission),
    'an admitted object is planned, into children without nulls': forAll(manifests, isPlanned),
    'a plan is deterministic, whatever the order of keys': forAll(manifests, isDeterministic),
    'a settled parent causes no writes, years later either': forAll(manifests, staysSettled),
    'A and then B settles on the children of B alone': forAll(edits, (_, edit) => forgetsA(subject, edit, options)),
    ...(isOwn && { 'no input makes admission, customize or sync throw': forAll(broken, neverThrows) }),
  }).map(([name, check]) => ({ name: `${isOwn ? operator.type.kind : operator.definition.name}: ${name}`, check }));
}

function ensurePassed<T>({
  failed,
  counterexample,
  errorInstance: cause,
  seed,
  numRuns,
  numSkips,
}: fc.RunDetails<[T]>): void {
  if (!failed) return;
  if (counterexample === null) {
    const advice = 'give examples, or hints for the fields that the rules deny';
    throw new Error(`only ${numRuns} of ${numRuns + numSkips} generated manifests were admitted; ${advice}`);
  }
  const message = cause instanceof Error ? cause.message : String(cause);
  throw new Error(`${message}\nFound with seed ${seed}, for ${JSON.stringify(counterexample[0])}`, { cause });
}

async function admitsAll({ operator, others }: Subject, examples: readonly KubeObject[]): Promise<void> {
  for (const example of examples) {
    const [admission] = await admitDocuments([operator], [asDocument(example)], others.map(asDocument));
    const findings = admission?.findings ?? [
      problem([], `it is no ${operator.type.kind} of ${operator.type.apiVersion}`),
    ];
    assert.ok(findings.length === 0, `${example.metadata.name}: ${summarize(findings)}`);
  }
}

async function defaultsOnce(subject: Subject, manifest: AnyObject): Promise<void> {
  const object = await subject.admitted(manifest);
  for (const old of [undefined, object]) {
    assert.deepEqual(await subject.review('mutate', object, old), { findings: [], patch: [] });
  }
}

function leavesArgumentAlone({ operator, others }: Subject, manifest: AnyObject): void {
  const { definition, settings } = operator;
  const { parent } = readParent(operator, manifest);
  fc.pre(parent !== undefined);
  const before = structuredClone(parent);
  const requestVersion = definition.resource.version;
  definition.withDefaults(parent, {
    operation: 'CREATE',
    requestVersion,
    lookups: objectsSeenBy(operator, parent.metadata.namespace, others),
    settings,
  });
  assert.deepEqual(parent, before);
}

async function isPlanned(subject: Subject, manifest: AnyObject): Promise<void> {
  const { held, reply } = await subject.sync(await subject.admitted(manifest));
  assert.ok(held === undefined, `it was admitted, and then held: ${held?.message ?? ''}`);
  const children: unknown = JSON.parse(JSON.stringify(childrenOf(reply)));
  assert.deepEqual(
    pathsIn(children).filter((path) => valueAt(children, path) === null),
    [],
  );
}

async function isDeterministic(subject: Subject, manifest: AnyObject): Promise<void> {
  const parent = await subject.admitted(manifest);
  const [first, second] = [await subject.sync(parent), await subject.sync(reversedKeys(parent) as AnyObject)];
  assert.deepEqual([second.reply, second.effects], [first.reply, first.effects]);
}

function reversedKeys(value: unknown): unknown {
  if (isList(value)) return value.map(reversedKeys);
  if (!isRecord(value)) return value;
  const entries = Object.entries(value).reverse();
  return Object.fromEntries(entries.map(([key, item]) => [key, reversedKeys(item)]));
}

async function staysSettled(subject: Subject, manifest: AnyObject): Promise<void> {
  const world = await subject.settled(await subject.admitted(manifest));
  const { writes, isStatusChanged } = await step(subject.operator, world, YEARS_LATER);
  assert.deepEqual({ writes, isStatusChanged }, { writes: [], isStatusChanged: false });
}

async function forgetsA(subject: Subject, { a, b }: Record<'a' | 'b', AnyObject>, options: Generation): Promise<void> {
  const first = await subject.settled(await subject.admitted(a));
  const second = pin(options, b, first.parent);
  const direct = await subject.admitted(second);
  const edited = await subject.settled(await subject.admitted(second, first.parent), first.children);
  // A kind that declares OnDelete has asked for its children to stay as they were.
  const form = (child: KubeObject): unknown =>
    childTypeOf(subject.operator, child)?.update === 'OnDelete' ? child.metadata.name : lastApplied(child);
  assert.deepEqual(edited.children.map(form), (await subject.settled(direct)).children.map(form));
}

async function neverThrows(subject: Subject, { object, old }: Record<'object' | 'old', JsonRecord>): Promise<void> {
  for (const phase of ['mutate', 'validate'] as const) {
    await subject.review(phase, object);
    await subject.review(phase, object, old);
  }
  const { apiVersion, kind } = subject.operator.type;
  await subject.sync(
    stored(subject.operator, {
      apiVersion,
      kind,
      metadata: { name: 'generated' },
      spec: object.spec,
      status: old.spec,
    }),
  );
}

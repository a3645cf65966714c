import { intendedOperator } from '../../admission/review.ts';
import { listBriefly, problem } from '../../kit/base/findings.ts';
import { sameJson, textAt } from '../../kit/base/json.ts';
import type { Operator } from '../../kit/contract/operator.ts';
import { admitOne, byIdentity, identityOf } from '../../model/admit.ts';
import { around } from '../../model/apply.ts';
import { isOrphaned } from '../../model/controllers.ts';
import { decoratorsOf } from '../../model/decorations.ts';
import { RefusedUpdate } from '../../model/immutable.ts';
import { asWritten, isFromCluster } from '../../model/kubectl-apply.ts';
import { asStoredParent } from '../../model/manifest.ts';
import type { World } from '../../model/settle.ts';
import type { FileDocument, Manifest, SourceDocument } from '../../yaml/documents.ts';
import { findingsInFile } from '../file-findings.ts';
import { failingAt } from '../plan-trial.ts';
import { type Consequences, NO_CONSEQUENCES, type ParentChange } from './change.ts';
import { DiffContext } from './context.ts';
import { endState, heldBack, run, type Running, running, terminating } from './model.ts';
import { changesBetween, pvcChanges, sizeNotes, targetChanges } from './objects.ts';
import { Timeline } from './timeline.ts';

type Verdict = Omit<ParentChange, 'kind' | 'namespace' | 'name' | 'decorator'>;

const UNCHANGED: Verdict = { action: 'unchanged', findings: [], ...NO_CONSEQUENCES };

/** What applying `edited` over `old` would do to each parent, if those that it lacks were deleted. */
export async function compare(
  operators: readonly Operator[],
  old: readonly FileDocument[],
  edited: readonly FileDocument[],
  unchanged: readonly SourceDocument[] = [],
): Promise<ParentChange[]> {
  const context = new DiffContext([...unchanged, ...old], [...unchanged, ...edited]);
  const [earlier, later] = [byIdentity(old), byIdentity(edited)];
  const changes: ParentChange[] = [];
  for (const [identity, document] of [...later, ...[...earlier].filter(([key]) => !later.has(key))]) {
    const { object } = document;
    const previous = earlier.get(identity);
    const own = intendedOperator(operators, object.apiVersion, object.kind);
    const decorators = [object, previous?.object ?? object].flatMap((side) => decoratorsOf(operators, side));
    for (const operator of new Set([...(own ? [own] : []), ...decorators])) {
      const work = later.has(identity)
        ? applied(operator, context, document, previous)
        : removed(operator, context, document);
      changes.push({ ...subjectOf(operator, object), ...(await work.catch(failingAt(document))) });
    }
  }
  return changes;
}

function subjectOf({ type, decorates, definition }: Operator, object: Manifest): Omit<ParentChange, keyof Verdict> {
  const name = textAt(object, 'metadata', 'name') ?? textAt(object, 'metadata', 'generateName') ?? '';
  const namespace = type.clusterScoped ? '' : (textAt(object, 'metadata', 'namespace') ?? 'default');
  return { kind: type.kind, namespace, name, ...(decorates && { decorator: definition.name }) };
}

/** The old documents, with each parent that is edited as a cluster would hold it: some rules read its status. */
export async function asInCluster(
  operators: readonly Operator[],
  old: readonly SourceDocument[],
  edited: readonly SourceDocument[],
): Promise<SourceDocument[]> {
  const context = new DiffContext(old, edited);
  const later = byIdentity(edited);
  const stored: SourceDocument[] = [];
  for (const { object } of old) {
    const operator = intendedOperator(operators, object.apiVersion, object.kind);
    const isAsGiven = operator === undefined || isFromCluster(object) || !later.has(identityOf(object));
    stored.push({ object: isAsGiven ? object : (await running(operator, object, context)).stored });
  }
  return stored;
}

async function applied(
  operator: Operator,
  context: DiffContext,
  document: FileDocument,
  old: FileDocument | undefined,
): Promise<Verdict> {
  const isSame = old !== undefined && sameJson(asWritten(old.object), asWritten(document.object));
  if (isSame && !context.affects(operator, document.object)) return UNCHANGED;
  const before = old && (await running(operator, old.object, context));
  const judgement = await admitOne(operator, document.object, context.after, before?.stored);
  const findings = findingsInFile({ operator, document, ...judgement });
  if (judgement.defaulted === undefined) {
    return { action: 'refused', findings, ...NO_CONSEQUENCES, notes: before?.notes ?? [] };
  }
  const parent = asStoredParent(operator, judgement.defaulted, before?.world.parent);
  try {
    const consequences = await consequencesOf(operator, context, parent, before);
    if (consequences.objects.length === 0) return { ...UNCHANGED, findings };
    return { action: old ? 'changed' : 'added', findings, ...consequences };
  } catch (error) {
    if (!(error instanceof RefusedUpdate)) throw error;
    const cause = `admission allows this edit, but the API server will not change ${error.field} of ${error.child}`;
    const refusal = { ...problem([], cause, 'Immutable'), position: document.position([]) };
    return { action: 'refused', findings: [...findings, refusal], ...NO_CONSEQUENCES };
  }
}

async function consequencesOf(
  operator: Operator,
  context: DiffContext,
  parent: World['parent'],
  before?: Running,
): Promise<Consequences> {
  const { children = [], others: earlier = [] } = before?.world ?? {};
  const others = context.relatedAfter(operator, parent, earlier);
  const standIns = await context.standIns(operator, { parent, children, others });
  const start = { parent, children, others: around(parent, [...others, ...standIns]).all() };
  const timeline = new Timeline(parent, children);
  const { world, notes } = await endState(operator, start, timeline);
  const earlierParent = before ? [{ ...before.stored, apiVersion: parent.apiVersion }] : [];
  const own = changesBetween(parent, 'parent', earlierParent, [operator.decorates ? world.parent : parent]);
  const inputs = before ? changesBetween(parent, 'input', ...context.changedInputs(operator, parent)) : [];
  const assumed = standIns.map(
    ({ kind, metadata }) =>
      `${kind} ${metadata.name} is not among the inputs, so it is taken to exist and not to change.`,
  );
  return {
    ...between(start, world, timeline, [...own, ...inputs]),
    notes: [
      ...(before?.notes ?? []),
      ...assumed,
      ...sizeNotes(start, world),
      ...notes,
      ...listed('Deleted and created again', [...timeline.recreated]),
      ...listed('Left as it is until it is deleted', await heldBack(operator, world, { OnDelete: 'InPlace' })),
      ...listed(
        'Waiting for another child to be ready, which a preview cannot tell',
        await heldBack(operator, world, { RollingInPlace: 'InPlace', RollingRecreate: 'InPlace' }),
      ),
      ...emptied(start, world, timeline),
    ],
  };
}

function listed(lead: string, names: readonly string[]): string[] {
  return names.length === 0 ? [] : [`${lead}: ${listBriefly(names)}.`];
}

/** The model does not know what stands in a namespace, or which resources a CRD has. */
function emptied({ parent, children }: World, end: World, { recreated }: Timeline): string[] {
  const left = around(parent, end.children);
  const holders = children.filter(({ kind }) => kind === 'Namespace' || kind === 'CustomResourceDefinition');
  const names = holders
    .map((holder) => ({ holder, name: `${holder.kind} ${holder.metadata.name}` }))
    .filter(({ holder, name }) => left.find(holder) === undefined || recreated.has(name));
  return listed(
    'Deleted with all that it holds, any PVCs too, which this preview does not list',
    names.map(({ name }) => name),
  );
}

async function removed(operator: Operator, context: DiffContext, old: FileDocument): Promise<Verdict> {
  const { world: start, stored, notes } = await running(operator, old.object, context);
  const timeline = new Timeline(start.parent, []);
  const finalized = await run(operator, terminating(start), timeline);
  const gone = new Set([start.parent, ...finalized.children].flatMap(({ metadata }) => metadata.uid ?? []));
  const end = { ...finalized, children: [], others: finalized.others.filter((object) => !isOrphaned(object, gone)) };
  return {
    action: 'removed',
    findings: [],
    ...between(start, end, timeline, changesBetween(stored, 'parent', [stored], [])),
    notes: [...notes, ...sizeNotes(start), ...emptied(start, end, timeline)],
  };
}

function between(
  start: World,
  end: World,
  timeline: Timeline,
  causes: Consequences['objects'],
): Omit<Consequences, 'notes'> {
  return {
    objects: [
      ...causes,
      ...changesBetween(start.parent, 'child', start.children, end.children),
      ...targetChanges(start, end),
    ],
    restarts: timeline.restarts,
    jobs: [...timeline.jobs],
    claims: pvcChanges(start, end),
  };
}

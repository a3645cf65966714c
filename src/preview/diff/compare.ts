import { intendedOperator } from '../../admission/review.ts';
import { KeelhookError } from '../../kit/base/errors.ts';
import { sameJson, textAt } from '../../kit/base/json.ts';
import type { Operator } from '../../kit/contract/operator.ts';
import { ObjectSet } from '../../kit/kube/objects.ts';
import { admitOne, byIdentity, identityOf } from '../../model/admit.ts';
import { isOrphaned } from '../../model/controllers.ts';
import { asWritten, isFromCluster } from '../../model/kubectl-apply.ts';
import { asStoredParent } from '../../model/manifest.ts';
import type { World } from '../../model/settle.ts';
import type { FileDocument, SourceDocument } from '../../yaml/documents.ts';
import { findingsInFile } from '../file-findings.ts';
import { type Consequences, NO_CONSEQUENCES, type ParentChange } from './change.ts';
import { DiffContext } from './context.ts';
import { endState, run, type Running, running, terminating } from './model.ts';
import { changesBetween, pvcChanges, sizeNotes, targetChanges } from './objects.ts';
import { Timeline } from './timeline.ts';

type Verdict = Omit<ParentChange, 'kind' | 'namespace' | 'name'>;

const UNCHANGED: Verdict = { action: 'unchanged', findings: [], ...NO_CONSEQUENCES };

/** What applying `edited` over `old` would do to each parent, if those that it lacks were deleted. */
export async function compare(
  operators: readonly Operator[],
  old: readonly FileDocument[],
  edited: readonly FileDocument[],
): Promise<ParentChange[]> {
  const context = new DiffContext(old, edited);
  const [earlier, later] = [byIdentity(old), byIdentity(edited)];
  const changes: ParentChange[] = [];
  for (const [identity, document] of [...later, ...[...earlier].filter(([key]) => !later.has(key))]) {
    const { object } = document;
    const operator = intendedOperator(operators, object.apiVersion, object.kind);
    if (operator === undefined) continue;
    const work = later.has(identity)
      ? applied(operator, context, document, earlier.get(identity))
      : removed(operator, context, document);
    const verdict = await work.catch(failingAt(document));

    const name = textAt(object, 'metadata', 'name') ?? textAt(object, 'metadata', 'generateName') ?? '';
    const namespace = textAt(object, 'metadata', 'namespace') ?? 'default';
    changes.push({ kind: operator.type.kind, namespace, name, ...verdict });
  }
  return changes;
}

/** Among many parents, an error in a kind's plan must say which one met it. */
function failingAt(document: FileDocument): (error: unknown) => never {
  return (error) => {
    throw error instanceof KeelhookError
      ? new KeelhookError(error.code, `${document.locate([])}: ${error.message}`)
      : error;
  };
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
  const earlier = before ? [{ ...before.stored, apiVersion: parent.apiVersion }] : [];
  const own = changesBetween('parent', earlier, [parent]);
  const consequences = await consequencesOf(operator, context, parent, before);
  const objects = [...own, ...consequences.objects];
  if (objects.length === 0) return { ...UNCHANGED, findings };
  return { action: old ? 'changed' : 'added', findings, ...consequences, objects };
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
  const start = { parent, children, others: new ObjectSet([...others, ...standIns]).all() };
  const timeline = new Timeline(children);
  const { world, notes } = await endState(operator, start, timeline);
  const inputs = before && changesBetween('input', ...context.changedInputs(operator, parent));
  const assumed = standIns.map(
    ({ kind, metadata }) =>
      `${kind} ${metadata.name} is not among the inputs, so it is taken to exist and not to change.`,
  );
  return {
    ...between(start, world, timeline, inputs),
    notes: [...(before?.notes ?? []), ...assumed, ...sizeNotes(start, world), ...notes],
  };
}

async function removed(operator: Operator, context: DiffContext, old: FileDocument): Promise<Verdict> {
  const { world: start, stored, notes } = await running(operator, old.object, context);
  const timeline = new Timeline([]);
  const finalized = await run(operator, terminating(start), timeline);
  const gone = new Set([start.parent, ...finalized.children].flatMap(({ metadata }) => metadata.uid ?? []));
  const end = { ...finalized, children: [], others: finalized.others.filter((object) => !isOrphaned(object, gone)) };
  return {
    action: 'removed',
    findings: [],
    ...between(start, end, timeline, changesBetween('parent', [stored], [])),
    notes: [...notes, ...sizeNotes(start)],
  };
}

function between(
  start: World,
  end: World,
  timeline: Timeline,
  causes: Consequences['objects'] = [],
): Omit<Consequences, 'notes'> {
  return {
    objects: [...causes, ...changesBetween('child', start.children, end.children), ...targetChanges(start, end)],
    restarts: timeline.restarts,
    jobs: [...timeline.jobs],
    claims: pvcChanges(start, end),
  };
}

// What only the file shows: where a finding is, what was probably meant, and what reading it has lost.
import { intendedOperator } from '../admission/review.ts';
import { exactInteger } from '../kit/base/exact-json.ts';
import { describeFinding, fieldName, type Finding, quote, warning } from '../kit/base/findings.ts';
import { type Path, valueAt } from '../kit/base/json.ts';
import { installationOf, type Operator } from '../kit/contract/operator.ts';
import { sameType, splitApiVersion } from '../kit/kube/objects.ts';
import type { SchemaNode } from '../kit/schema/node.ts';
import { closestName, schemaAt } from '../kit/schema/suggest.ts';
import { type Admission, byIdentity, identityOf } from '../model/admit.ts';
import { type FileDocument, sourceAt } from '../yaml/documents.ts';
import { readPlain } from '../yaml/scalars.ts';
import { describePosition, type Position, type Source } from '../yaml/source-text.ts';
import { isCredentialAt } from './credentials.ts';

export type FileFinding = Finding & { readonly position: Position };

const NAME = ['metadata', 'name'];

/** An admission's findings and those of reading its document, from the top of the file down. */
export function findingsInFile({ operator, document, findings }: Admission<FileDocument>): FileFinding[] {
  const advised = findings.map((found) => ({ ...found, message: found.message + advice(operator, document, found) }));
  const toldToQuote = new Set(findings.filter(({ code }) => code === 'NeedsQuotes').map(({ path }) => fieldName(path)));
  const losses = ['metadata', 'spec']
    .flatMap((key) => [...lossesAt(operator, document, [key], sourceAt(document.source, [key]))])
    .filter(({ path }) => !toldToQuote.has(fieldName(path)));
  return placed(document, [...losses, ...advised]);
}

/** What no admission says: on documents of other kinds, and on an object that stands twice. */
export function findingsOnRest(operators: readonly Operator[], documents: readonly FileDocument[]): FileFinding[] {
  const last = byIdentity(documents);
  return documents.flatMap((document) => {
    const { object } = document;
    if (intendedOperator(operators, object.apiVersion, object.kind) === undefined)
      return findingsOnOther(operators, document);
    const winner = last.get(identityOf(object)) ?? document;
    if (winner === document || valueAt(object, NAME) === undefined) return [];
    const message = `is used again at ${winner.locate(NAME)}, which is applied later and wins`;
    return [{ ...warning(NAME, message, 'DuplicateObject'), position: document.position(NAME) }];
  });
}

export function describeFileFinding(found: FileFinding): string {
  return `${describePosition(found.position)}: ${found.severity}: ${describeFinding(found)}`;
}

/** A document of another kind is not checked, but may be one of ours in disguise. */
function findingsOnOther(all: readonly Operator[], document: FileDocument): FileFinding[] {
  if (all.some(({ decorates, type }) => decorates && sameType(type, document.object)))
    return placed(document, unquoted(document));
  const operators = all.filter(({ decorates }) => decorates === undefined);
  const { apiVersion, kind } = document.object;
  const { group } = splitApiVersion(apiVersion);
  const isNear = (typed: string, name: string): boolean => closestName(typed, [name]) !== undefined;
  const meant = operators.find(
    ({ definition: { resource } }) => isNear(group, resource.group) && isNear(kind, resource.kind),
  );
  if (meant === undefined) return placed(document, notInServedGroup(operators, group, kind));
  const field = kind === meant.type.kind ? 'apiVersion' : 'kind';
  return placed(document, [
    warning([field], `is not served, and is not checked; did you mean ${meant.type[field]}?`, 'Unchecked'),
  ]);
}

/** No selector matches such a value, and the API server refuses it. */
function unquoted({ object }: FileDocument): Finding[] {
  return ['labels', 'annotations'].flatMap((part) =>
    Object.entries(valueAt(object, ['metadata', part]) ?? {})
      .filter(([, value]) => ['boolean', 'number', 'bigint'].includes(typeof value))
      .map(([key]) =>
        warning(['metadata', part, key], 'is not read as text, so no decorator selects it; quote it', 'Misread'),
      ),
  );
}

/** No cluster will know such a kind, unless another operator installs the rest of the group. */
function notInServedGroup(operators: readonly Operator[], group: string, kind: string): Finding[] {
  const served = operators.filter(({ definition }) => definition.resource.group === group);
  const isShared = (operator: Operator): boolean =>
    !installationOf(operator).crd ||
    (operator.definition.guards ?? []).some(({ resource }) => splitApiVersion(resource.apiVersion).group === group);
  if (served.length === 0 || served.some(isShared)) return [];
  const kinds = served.map(({ type }) => type.kind).join(', ');
  return [warning(['kind'], `${quote(kind)} is not served; of ${group}, Keelhook serves ${kinds}`, 'Unchecked')];
}

function placed(document: FileDocument, findings: readonly Finding[]): FileFinding[] {
  const repeats = document.repeats.map(({ path, offset, earlierOffset, isMerged }) => {
    const lost = `the value on line ${document.position(earlierOffset).line} is lost`;
    const hint = path.join() === 'kind' ? '; is a --- missing?' : '';
    const message = isMerged ? `is overridden by <<, so ${lost}; put << first` : `duplicate key; ${lost}${hint}`;
    return { ...warning(path, message, 'DuplicateKey'), position: document.position(offset) };
  });
  return [...repeats, ...findings.map((found) => ({ ...found, position: document.position(found.path) }))].sort(
    ({ position: a }, { position: b }) => a.line - b.line || a.column - b.column,
  );
}

function advice({ specSchema }: Operator, document: FileDocument, { code, path }: Finding): string {
  if (code === 'NeedsQuotes') return asTyped(document, path);
  const value = valueAt(document.object, path);
  if (code !== 'WrongType' || typeof value !== 'string') return '';
  const wanted = schemaAt(specSchema, path)?.type.replace('integer', 'number');
  return typeof readPlain(value) === wanted ? '; remove the quotes' : '';
}

function asTyped({ object, source }: FileDocument, path: Path): string {
  const typed = sourceAt(source, path)?.typed;
  return typed === undefined || isCredentialAt(object, path) ? '' : `: ${quote(typed)}`;
}

function* lossesAt(operator: Operator, document: FileDocument, path: Path, source?: Source): Iterable<Finding> {
  if (source === undefined || path[1] === 'managedFields') return;
  const { typed, typedKey, entries = [] } = source;
  if (typedKey !== undefined)
    yield warning(path, `is what the key ${typedKey} is read as; quote it: ${quote(typedKey)}`, 'Misread');
  const loss = typed === undefined ? undefined : lossOf(typed, path, schemaAt(operator.specSchema, path));
  if (loss !== undefined) {
    const value = isCredentialAt(document.object, path) ? 'another value' : String(valueAt(document.object, path));
    const remedy = loss === 'octal' ? ', in octal; leave out the leading zero' : `; quote it${asTyped(document, path)}`;
    yield warning(path, `is read as ${value}${remedy}`, 'Misread');
  }
  for (const [key, entry] of entries) yield* lossesAt(operator, document, [...path, key], entry);
}

function lossOf(typed: string, path: Path, node: SchemaNode | undefined): 'text' | 'octal' | undefined {
  const value = readPlain(typed);
  // Kubernetes keeps 64 bits.
  if (typeof value === 'bigint' && exactInteger(value) !== value) return isNumeric(node) ? undefined : 'text';
  if (node?.type === 'string' && node.format !== 'quantity') return String(value) === typed ? undefined : 'text';
  // A file's mode is meant to be octal.
  const isAmount = node !== undefined && !/mode$/i.test(String(path.at(-1)));
  return isAmount && /^[-+]?0\d+$/.test(typed) && Number(typed) !== value ? 'octal' : undefined;
}

function isNumeric(node: SchemaNode | undefined): boolean {
  return node?.type === 'integer' || node?.type === 'number';
}

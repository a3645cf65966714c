// What the API server itself does with metadata. No webhook has to, so offline nobody else would.
import { problem, type Problem } from '../kit/base/findings.ts';
import { isList, isRecord, type JsonRecord, type Path } from '../kit/base/json.ts';
import { checkFormat, formats } from '../kit/schema/formats.ts';

const MAX_ANNOTATION_BYTES = 256 * 1024;
const TIME = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d)$/;
const OWNER_IDENTITY = ['apiVersion', 'kind', 'name', 'uid'];
const OWNER_FIELDS = [...OWNER_IDENTITY, 'controller', 'blockOwnerDeletion'];

type Rule = (value: unknown, path: Path) => Iterable<Problem>;

const must =
  (expected: string, test: (value: unknown) => boolean): Rule =>
  (value, path) =>
    test(value) ? [] : [problem(path, `must be ${expected}`, 'BadFormat')];

const time = must(
  'a time such as 2026-01-02T03:04:05Z',
  (value) => typeof value !== 'string' || (TIME.test(value) && !Number.isNaN(Date.parse(value))),
);

/** The fields that a kind can read have their types checked by `metadataField`, so those are let through here. */
const RULES: Readonly<Record<string, Rule>> = {
  generateName: must(
    `the start of a name: ${formats.objectName.expected}, or a '-' last`,
    (value) => typeof value !== 'string' || value === '' || formats.objectName.test(value.replace(/(?<=.)-$/, 'a')),
  ),
  creationTimestamp: time,
  deletionTimestamp: time,
  deletionGracePeriodSeconds: must('a whole number', Number.isInteger),
  selfLink: must('a string', (value) => typeof value === 'string'),
  managedFields: must('a list', isList),
  annotations: must('at most 256 KiB in all', (value) => !isRecord(value) || textBytes(value) <= MAX_ANNOTATION_BYTES),
  finalizers: checkFinalizers,
  ownerReferences: checkOwners,
};

export function metadataProblems(metadata: unknown): Problem[] {
  if (!isRecord(metadata)) return [];
  return Object.entries(RULES).flatMap(([key, rule]) => {
    const value = metadata[key] ?? null;
    return value === null ? [] : [...rule(value, ['metadata', key])];
  });
}

function textBytes(record: JsonRecord): number {
  const texts = Object.entries(record).flat();
  return texts.reduce<number>((sum, text) => sum + (typeof text === 'string' ? Buffer.byteLength(text) : 0), 0);
}

function* checkFinalizers(finalizers: unknown, path: Path): Iterable<Problem> {
  if (!isList(finalizers)) return;
  for (const [index, name] of finalizers.entries()) {
    if (typeof name === 'string') yield* checkFormat(name, 'labelKey', [...path, index]);
  }
  if (finalizers.includes('orphan') && finalizers.includes('foregroundDeletion')) {
    yield problem(path, 'cannot have both orphan and foregroundDeletion', 'Inconsistent');
  }
}

function* checkOwners(owners: unknown, path: Path): Iterable<Problem> {
  if (!isList(owners)) return;
  for (const [index, owner] of owners.entries()) if (isRecord(owner)) yield* checkOwner(owner, [...path, index]);
  if (owners.filter((owner) => isRecord(owner) && owner.controller === true).length > 1) {
    yield problem(path, 'can have only one controller');
  }
}

function* checkOwner(owner: JsonRecord, path: Path): Iterable<Problem> {
  for (const [key, value] of Object.entries(owner)) {
    if (!OWNER_FIELDS.includes(key)) yield problem([...path, key], 'unknown field', 'UnknownField');
    else if (value === '' && OWNER_IDENTITY.includes(key)) yield problem([...path, key], 'must not be empty');
  }
  const { apiVersion, kind, blockOwnerDeletion } = owner;
  if (typeof apiVersion === 'string' && /\/$|\/.*\//.test(apiVersion)) {
    yield problem([...path, 'apiVersion'], 'must be VERSION or GROUP/VERSION', 'BadFormat');
  }
  if (apiVersion === 'v1' && kind === 'Event') yield problem([...path, 'kind'], 'cannot be Event');
  if (typeof (blockOwnerDeletion ?? false) !== 'boolean') {
    yield problem([...path, 'blockOwnerDeletion'], 'must be true or false', 'WrongType');
  }
}

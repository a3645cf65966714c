import { KeelhookError } from '../kit/base/errors.ts';
import { toJson } from '../kit/base/exact-json.ts';
import { describeFinding, fieldName, isProblem, summarize } from '../kit/base/findings.ts';
import type { Operator } from '../kit/contract/operator.ts';
import { type Admission, admitDocuments } from '../model/admit.ts';
import { decorationsOf } from '../model/decorations.ts';
import { InputObjects } from '../model/input-objects.ts';
import { firstSync } from '../model/settle.ts';
import { type FileFinding, findingsInFile, findingsOnRest } from '../preview/file-findings.ts';
import { type FileDocument, readDocuments } from '../yaml/documents.ts';
import { describePosition } from '../yaml/source-text.ts';
import { type Exchange, JSON_TYPE } from './calls.ts';

/** The API server takes no larger object, and YAML is slow to parse. */
const MAX_MANIFEST_BYTES = 3 * 2 ** 20;
const READ_LIMITS = { maxTokens: 50_000, maxAliasBytes: 2 ** 20 };
const MAX_FINDINGS = 20;

/** Answers a bare manifest with its first sync, indented for a person to read. Touches no cluster. */
export async function previewManifest(
  operator: Operator,
  served: readonly Operator[],
  bytes: Buffer,
  http: Exchange,
): Promise<string> {
  if (bytes.length > MAX_MANIFEST_BYTES) {
    throw new KeelhookError('MalformedRequest', 'the body is no JSON hook request, and is over 3 MiB for a manifest');
  }
  const documents = readDocuments(bytes, 'body', READ_LIMITS);
  const admissions = await (operator.decorates
    ? decorationsOf([operator], documents, [])
    : admitDocuments([operator], documents));
  const elsewhere = findingsOnRest(served, documents);
  const admission = onlyOne(operator, admissions, elsewhere);
  const findings = [...findingsInFile(admission), ...elsewhere];
  const warnings = findings.filter((found) => !isProblem(found)).slice(0, MAX_FINDINGS);
  // As the API server sends its own warnings; a header holds only ASCII.
  const headers = warnings.map((found) => `299 - ${JSON.stringify(describeFinding(found).replace(/[^ -~]/g, '?'))}`);
  http.headers['content-type'] = JSON_TYPE;
  if (headers.length > 0) http.headers.warning = headers;
  if (admission.defaulted === undefined) return indented(deny(findings, http));
  return indented((await firstSync(operator, admission.defaulted, new InputObjects(documents), new Date())).reply);
}

function onlyOne(
  { type, decorates, definition }: Operator,
  admissions: readonly Admission<FileDocument>[],
  findings: readonly FileFinding[],
): Admission<FileDocument> {
  const [admission] = admissions;
  if (admission !== undefined && admissions.length === 1) return admission;
  const hints = findings.slice(0, 3).map((found) => `; ${describePosition(found.position)}: ${describeFinding(found)}`);
  const advice = admission === undefined ? hints.join('') : '; keelhook render takes several';
  const wanted = decorates ? `${type.kind} that ${definition.name} selects` : type.kind;
  throw new KeelhookError('MalformedRequest', `the body must hold one ${wanted}, not ${admissions.length}${advice}`);
}

function deny(findings: readonly FileFinding[], http: Exchange): unknown {
  const problems = findings.filter(isProblem);
  const { code, message, httpStatus } = new KeelhookError('Denied', summarize(problems));
  http.status = httpStatus;
  http.call.outcome = code;
  const causes = problems.slice(0, MAX_FINDINGS).map((found) => ({
    at: describePosition(found.position),
    code: found.code,
    field: fieldName(found.path),
    message: found.message,
  }));
  return { code, message, causes };
}

function indented(value: unknown): string {
  return `${toJson(value, 2)}\n`;
}

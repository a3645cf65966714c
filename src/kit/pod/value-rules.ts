// Rules that go by the name of a Kubernetes field. So they also reach the parts of a spec that no schema spells out.
import { admissionProblem, type Finding, listBriefly, quote } from '../base/findings.ts';
import { isList, isRecord, type JsonRecord, listAt, type Path, sameJson, textAt, valueAt } from '../base/json.ts';
import { mergedOrder, mergeKeyOf } from '../kube/merge-keys.ts';
import { isQuantity, quantityValue } from '../kube/quantity.ts';

const BYTES = /^(?:memory|storage|ephemeral-storage|hugepages-.+)$/;
const OWN_PREFIX = 'keelhook/';

/** Judges amounts, annotations, seccomp profiles, containers and volumes, wherever they stand in a spec. */
export function checkPodValues(spec: object, old: object | undefined): Finding[] {
  const findings: Finding[] = [];
  const visit = (value: unknown, path: Path, isPassedOn: boolean): void => {
    const name = String(path.at(-1));
    if (isRecord(value)) findings.push(...checkBlock(name, value, path));
    if (isList(value) && isPassedOn) findings.push(...checkMergeKeys(value, path));
    if (isList(value) && /initContainers$/i.test(name))
      findings.push(...checkOrder(value, listAt({ spec: old }, path), path));
    const passesOn = isPassedOn || (isList(value) && /(?:containers|volumes)$/i.test(name));
    for (const [key, inner] of isList(value) ? value.entries() : Object.entries(value as JsonRecord)) {
      if (typeof inner === 'object' && inner !== null) visit(inner, [...path, key], passesOn);
    }
  };
  visit(spec, ['spec'], false);
  return findings;
}

function* checkBlock(name: string, block: JsonRecord, path: Path): Iterable<Finding> {
  if (name === 'requests' || name === 'limits') {
    for (const key of Object.keys(block)) if (BYTES.test(key)) yield* checkBytes(block[key], [...path, key]);
  }
  if (name === 'emptyDir') yield* checkBytes(block.sizeLimit, [...path, 'sizeLimit']);
  if (name === 'seccompProfile' && /^\/|(?:^|\/)\.\.(?:\/|$)/.test(textAt(block, 'localhostProfile') ?? '')) {
    yield admissionProblem([...path, 'localhostProfile'], "must be a relative path without '..'", 'BadFormat');
  }
  if (!/annotations$/i.test(name)) return;
  for (const key of Object.keys(block).filter((candidate) => candidate.startsWith(OWN_PREFIX))) {
    yield admissionProblem([...path, key], `names under ${OWN_PREFIX} are Keelhook's own`, 'Reserved');
  }
}

function* checkBytes(amount: unknown, path: Path): Iterable<Finding> {
  const text = typeof amount === 'number' ? String(amount) : amount;
  if (typeof text !== 'string' || !isQuantity(text)) return;
  const bytes = quantityValue(text);
  if (bytes <= 0 || bytes >= 2 ** 20) return;
  yield admissionProblem(path, `${text} is less than 1Mi; check its unit (m is thousandths, Mi is MiB)`, 'OutOfRange');
}

/** Such a child is created, and every later update of it loses one of the two items or is refused. */
function* checkMergeKeys(list: readonly unknown[], path: Path): Iterable<Finding> {
  const key = mergeKeyOf(list);
  if (key === undefined) return;
  const first = new Map<unknown, number>();
  for (const [index, item] of list.entries()) {
    const earlier = first.get(valueAt(item, [key]));
    if (earlier === undefined) first.set(valueAt(item, [key]), index);
    else {
      const message = `is the same as in item ${earlier}, and Metacontroller tells the items of this list apart by ${key} alone`;
      yield admissionProblem([...path, index, key], message, 'Duplicate');
    }
  }
}

function* checkOrder(containers: readonly unknown[], old: readonly unknown[], path: Path): Iterable<Finding> {
  const namesOf = (list: readonly unknown[]): string[] => [...new Set(list.map((item) => textAt(item, 'name') ?? ''))];
  const wanted = namesOf(containers);
  const order = mergedOrder(namesOf(old), wanted);
  if (sameJson(order, wanted)) return;
  yield admissionProblem(
    path,
    `would run in the order ${listBriefly(order.map(quote))}, as Metacontroller keeps existing ones in place and adds ` +
      'new ones last; rename those that must move back',
    'Forbidden',
  );
}

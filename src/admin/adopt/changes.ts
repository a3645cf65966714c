// How an update changes a child, a field a line. Only values that cannot be credentials are shown.
import { fieldName } from '../../kit/base/findings.ts';
import { isList, isRecord, type JsonRecord, type Path, sameJson, sortedKeys, textAt } from '../../kit/base/json.ts';
import { CONTROLLER_LABEL, LAST_APPLIED } from '../../kit/kube/last-applied.ts';
import { type AnyObject, type KubeObject, sameType } from '../../kit/kube/objects.ts';
import { configMaps } from '../../kit/kube/resources.ts';

interface Difference {
  readonly path: Path;
  readonly before: unknown;
  readonly after: unknown;
}

/** Named as a whole: their parts would be many lines that say little. */
const WHOLE = /Probe$|^(?:affinity|labels|lifecycle|securityContext|strategy|updateStrategy)$/;
const FREE_TEXT: readonly unknown[] = ['data', 'binaryData', 'annotations', 'env'];
const SHOWN: readonly unknown[] = [
  ...['image', 'imagePullPolicy', 'replicas', 'serviceAccountName', 'cpu', 'memory'],
  ...['type', 'port', 'targetPort', 'containerPort', 'externalTrafficPolicy', 'minAvailable', 'maxUnavailable'],
  ...['claimName', 'secretName', 'name', 'mountPath', 'subPath', 'whenDeleted', 'whenScaled'],
];
/** A property in a file, or among JVM options. The dot tells it from the start of an encoded secret. */
const SETTING = /(?:^[ \t]*|(?<=^|\s)'?-D)([a-z][\w-]*(?:\.[\w-]+)+)=((?:(?!\s'?-[DX]).)*)/gm;

export function describeChanges(before: KubeObject, after: KubeObject): string[] {
  return [...differences(contentOf(before), contentOf(after), [])].map((difference) => {
    const field = fieldName(difference.path).replace(/^spec\.template\.spec\./, '');
    return `${field}: ${describeDifference(difference, sameType(before, configMaps))}`;
  });
}

function contentOf(object: KubeObject): JsonRecord {
  const { labels, annotations } = object.metadata;
  const metadata = {
    labels: { ...labels, [CONTROLLER_LABEL]: undefined },
    annotations: { ...annotations, [LAST_APPLIED]: undefined },
  };
  return { ...(object as AnyObject), metadata, status: undefined };
}

function* differences(before: unknown, after: unknown, path: Path): Iterable<Difference> {
  if (sameJson(before, after)) return;
  const [earlier, later] = [partsOf(before, path), partsOf(after, path)];
  if (earlier === undefined || later === undefined || WHOLE.test(String(path.at(-1)))) {
    yield { path, before, after };
    return;
  }
  for (const key of sortedKeys({ ...earlier, ...later })) yield* differences(earlier[key], later[key], [...path, key]);
}

/** `undefined` for a value that is compared as a whole. */
function partsOf(value: unknown, path: Path): JsonRecord | undefined {
  if (isRecord(value)) return value;
  const key = String(path.at(-1));
  if (value === undefined) return /^(?:data|annotations|env|ports|volumes|volumeMounts)$/.test(key) ? {} : undefined;
  if (!isList(value)) return undefined;
  // Mounts can share a name.
  const names = value.map((item) => textAt(item, 'mountPath') ?? textAt(item, 'name') ?? '');
  if (names.includes('') || new Set(names).size < names.length) return undefined;
  return Object.fromEntries(names.map((name, index) => [name, value[index]]));
}

function describeDifference({ path, before, after }: Difference, isConfig: boolean): string {
  const isShown = SHOWN.includes(path.at(-1)) && !path.some((key) => FREE_TEXT.includes(key));
  const show = (value: unknown): string => (value === undefined ? 'none' : JSON.stringify(value));
  if (isShown) return `${show(before)} to ${show(after)}`;
  if (before === undefined || after === undefined) return before === undefined ? 'added' : 'removed';
  const keys = isConfig && typeof before === 'string' && typeof after === 'string' ? changedKeys(before, after) : [];
  return keys.length === 0 ? 'changed' : `changed, in ${keys.join(', ')}`;
}

function changedKeys(before: string, after: string): string[] {
  const settingsIn = (text: string): JsonRecord =>
    Object.fromEntries([...text.matchAll(SETTING)].map(([, key = '', value = '']) => [key, value.replace(/'$/, '')]));
  const [earlier, later] = [settingsIn(before), settingsIn(after)];
  return sortedKeys({ ...earlier, ...later }).filter((key) => earlier[key] !== later[key]);
}

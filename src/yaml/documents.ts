import { isList, isRecord, isWithin, type JsonRecord, type Path } from '../kit/base/json.ts';
import type { InputBudget } from './budget.ts';
import {
  decode,
  describePosition,
  type Position,
  type Repeat,
  type Source,
  positionsIn,
  Unreadable,
} from './source-text.ts';
import { parseRoots, type SyntaxErrorAt } from './syntax.ts';
import { ValueReader } from './values.ts';

/** A Kubernetes object, not yet checked beyond having a type. */
export type Manifest = JsonRecord & { readonly apiVersion: string; readonly kind: string };

export interface SourceDocument {
  readonly object: Manifest;
}

/** One object from a file. */
export interface FileDocument extends SourceDocument {
  /** `file:line:column` of a field, or of the nearest block around it that is written down. */
  readonly locate: (path: Path) => string;
  /** The same in parts, or the position of an offset. */
  readonly position: (at: Path | number) => Position;
  readonly source: Source;
  readonly repeats: readonly Repeat[];
}

interface Found {
  readonly json: unknown;
  readonly source: Source;
  readonly repeats: readonly Repeat[];
}

export interface FileContent {
  readonly documents: FileDocument[];
  /** Not even an empty List is in it. */
  readonly isBlank: boolean;
}

export interface ReadLimits {
  /** Each costs the parser about 1 KB. White space and punctuation count. */
  readonly maxTokens?: number;
  /** What aliases may add. By default 3 MiB, or twenty times the file's length. */
  readonly maxAliasBytes?: number;
  /** Shared by the files of one input. */
  readonly budget?: InputBudget;
}

/** Reads YAML or JSON as kubectl does. Fails with the position and the cause, but never quotes the input. */
export function readContent(bytes: Uint8Array, file: string, limits: ReadLimits = {}): FileContent {
  const text = decode(bytes, file);
  limits.budget?.spendTokens(text, file);
  const positionOf = positionsIn(text, file);
  const errorAt: SyntaxErrorAt = (offset, reason) => new Unreadable(positionOf(offset), reason);
  const reader = new ValueReader(limits.maxAliasBytes ?? Math.max(3 * 2 ** 20, 20 * text.length), errorAt);
  const roots = Array.from(parseRoots(text, errorAt, limits.maxTokens), (root) => reader.document(root));
  const documents = roots.flatMap((root) => objectsIn(root, errorAt)).map((found) => documentOf(found, positionOf));
  return { documents, isBlank: roots.every(({ json }) => json === null) };
}

export function readDocuments(bytes: Uint8Array, file: string, limits?: ReadLimits): FileDocument[] {
  return readContent(bytes, file, limits).documents;
}

function objectsIn(found: Found, errorAt: SyntaxErrorAt, implied: JsonRecord = {}): Found[] {
  const { json, source } = found;
  if (json === null) return [];
  const notAnObject = (cause: string, ...path: string[]): Error =>
    errorAt(nearestSource(source, path).offset, `not a Kubernetes object: ${cause}`);
  if (!isRecord(json)) throw notAnObject('expected a map with apiVersion and kind');
  const object = { ...implied, ...json };
  const { apiVersion, kind, items } = object;
  if (typeof kind !== 'string') throw notAnObject('kind is missing', 'kind');
  if (kind.endsWith('List') && (isList(items) || items === null)) {
    // The API server leaves the type out of the items of a SecretList.
    const itemType = kind === 'List' ? {} : { apiVersion, kind: kind.replace(/List$/, '') };
    return itemsOf(items ?? [], found).flatMap((item) => objectsIn(item, errorAt, itemType));
  }
  if (typeof apiVersion !== 'string') throw notAnObject('apiVersion is missing', 'apiVersion');
  return [{ ...found, json: object }];
}

/** A repeat among the List's own keys goes to its first item, so that it is not lost. */
function itemsOf(items: readonly unknown[], list: Found): Found[] {
  const repeats = items.map((): Repeat[] => []);
  for (const repeat of list.repeats) {
    const [, index, ...path] = repeat.path;
    const own = isWithin(repeat.path, ['items']) && typeof index === 'number' ? repeats[index] : undefined;
    if (own === undefined) repeats[0]?.push(repeat);
    else own.push({ ...repeat, path });
  }
  return items.map((json, index) => ({
    json,
    source: nearestSource(list.source, ['items', index]),
    repeats: repeats[index] ?? [],
  }));
}

function documentOf({ json, source, repeats }: Found, positionOf: (offset: number) => Position): FileDocument {
  const position: FileDocument['position'] = (at) =>
    positionOf(typeof at === 'number' ? at : nearestSource(source, at).offset);
  return {
    object: withoutEmptyNames(json as Manifest),
    source,
    repeats,
    position,
    locate: (path) => describePosition(position(path)),
  };
}

function nearestSource(root: Source, path: Path): Source {
  return sourceAt(root, path) ?? nearestSource(root, path.slice(0, -1));
}

/** `undefined` for a field that is not written down. */
export function sourceAt(root: Source, path: Path): Source | undefined {
  return path.reduce<Source | undefined>((source, key) => source?.entries?.get(key), root);
}

/** As kubectl's `--namespace`, except that a document may name another. */
export function inNamespace(document: FileDocument, namespace: string): FileDocument {
  const { metadata } = document.object;
  if (!isRecord(metadata) || (metadata.namespace ?? null) !== null) return document;
  return { ...document, object: { ...document.object, metadata: { ...metadata, namespace } } };
}

/** To the API server an empty name is none. A chart with no value for `namespace` writes one. */
function withoutEmptyNames<T extends JsonRecord>(manifest: T): T {
  if (!isRecord(manifest.metadata)) return manifest;
  const entries = Object.entries(manifest.metadata);
  const kept = entries.filter(([key, value]) => value !== '' || !['name', 'generateName', 'namespace'].includes(key));
  return kept.length === entries.length ? manifest : { ...manifest, metadata: Object.fromEntries(kept) };
}

// From YAML's nodes to the JSON that kubectl would send, remembering where and how each value was typed.
import { isAlias, isMap, isScalar, type ParsedNode, type Scalar, type YAMLMap, type YAMLSeq } from 'yaml';
import { exactInteger } from '../kit/base/exact-json.ts';
import { isList, isRecord, type JsonRecord, type Path, setOwn } from '../kit/base/json.ts';
import { readPlain, type ScalarValue } from './scalars.ts';
import type { Repeat, Source } from './source-text.ts';
import { MAX_DEPTH, type SyntaxErrorAt, UNRENDERED } from './syntax.ts';

interface Value {
  /** Aliases share it. */
  readonly json: unknown;
  readonly source: Source;
  /** About its length as JSON, with aliases expanded. */
  readonly size: number;
  readonly depth: number;
}

const NODE_SIZE = 16;
const TAG_PREFIX = 'tag:yaml.org,2002:';

export class ValueReader {
  readonly #errorAt: SyntaxErrorAt;
  #aliasBudget: number;
  /** `undefined` while the anchored node is being read. */
  #anchors = new Map<string, Value | undefined>();
  #repeats: Repeat[] = [];

  /** `aliasBudget` is how much the aliases of all documents may add to them, in about the bytes of JSON. */
  constructor(aliasBudget: number, errorAt: SyntaxErrorAt) {
    this.#errorAt = errorAt;
    this.#aliasBudget = aliasBudget;
  }

  document(root: ParsedNode | null): Pick<Value, 'json' | 'source'> & { readonly repeats: readonly Repeat[] } {
    this.#anchors = new Map();
    this.#repeats = [];
    return { ...this.#read(root, []), repeats: this.#repeats };
  }

  #read(node: ParsedNode | null, path: Path): Value {
    if (node === null) return { json: null, source: { offset: 0 }, size: NODE_SIZE, depth: 0 };
    if (isAlias(node)) return this.#alias(node.source, node.range[0], path);
    if (node.anchor) this.#anchors.set(node.anchor, undefined);
    const value = isScalar(node) ? this.#scalar(node) : isMap(node) ? this.#map(node, path) : this.#list(node, path);
    if (node.anchor) this.#anchors.set(node.anchor, value);
    return value;
  }

  #alias(name: string, offset: number, path: Path): Value {
    const value = this.#anchors.get(name);
    if (value === undefined) {
      const state = this.#anchors.has(name)
        ? 'circular'
        : 'not defined earlier in its document; if it is text, quote it';
      throw this.#errorAt(offset, `this alias is ${state}`);
    }
    this.#aliasBudget -= value.size;
    if (this.#aliasBudget < 0) throw this.#errorAt(offset, 'this alias expands too far');
    if (path.length + value.depth > MAX_DEPTH) throw this.#errorAt(offset, 'nested too deeply');
    return { ...value, source: { ...value.source, offset } };
  }

  #scalar(node: Scalar.Parsed): Value {
    const [offset] = node.range;
    const read = scalarValue(node);
    if (typeof read === 'number' && !Number.isFinite(read)) {
      throw this.#errorAt(offset, 'is read as infinity or not-a-number, which Kubernetes cannot store; quote it');
    }
    const typed = typeof read === 'string' || read === null ? undefined : node.source;
    const json = typeof read === 'bigint' ? exactInteger(read) : read;
    return { json, source: { offset, typed }, size: NODE_SIZE + node.source.length, depth: 0 };
  }

  #list(node: YAMLSeq.Parsed, path: Path): Value {
    const items = node.items.map((item, index) => this.#read(item, [...path, index]));
    const entries = new Map(items.map(({ source }, index) => [index, source]));
    return { json: items.map(({ json }) => json), source: { offset: node.range[0], entries }, ...extent(items) };
  }

  /** As in kubectl, whatever comes last wins, even a merge key over the map's own keys. */
  #map(node: YAMLMap.Parsed, path: Path): Value {
    const json: JsonRecord = {};
    const entries = new Map<string, Source>();
    const ownOffsets = new Map<string, number>();
    const parts: Value[] = [];
    const set = (key: string, item: unknown, source: Source, mergedAt?: number): void => {
      const earlierOffset = ownOffsets.get(key);
      const isMerged = mergedAt !== undefined;
      const offset = mergedAt ?? source.offset;
      if (earlierOffset !== undefined) this.#repeats.push({ path: [...path, key], offset, earlierOffset, isMerged });
      if (!isMerged) ownOffsets.set(key, offset);
      setOwn(json, key, item);
      entries.set(key, source);
    };
    for (const pair of node.items) {
      const key = this.#read(pair.key, path);
      const { offset, typed } = key.source;
      const isMerge = isScalar(pair.key) && pair.key.type === 'PLAIN' && key.json === '<<';
      const name = this.#keyText(key);
      const value = this.#read(pair.value, isMerge ? path : [...path, name]);
      parts.push(key, value);
      if (isMerge) for (const entry of this.#merged(value)) set(...entry, offset);
      else set(name, value.json, { ...value.source, offset, typedKey: typed === name ? undefined : typed });
    }
    return { json, source: { offset: node.range[0], entries }, ...extent(parts) };
  }

  #keyText({ json, source: { offset, typed } }: Value): string {
    if (typeof json === 'string') return json;
    if (typed !== undefined) return String(readPlain(typed));
    throw this.#errorAt(offset, `a key must be text; ${isRecord(json) ? UNRENDERED : 'quote it'}`);
  }

  /** Of several maps, the first wins. */
  #merged({ json, source }: Value): [string, unknown, Source][] {
    const maps = isList(json)
      ? json.map((item, index) => [item, source.entries?.get(index)] as const)
      : [[json, source] as const];
    const merged = new Map<string, [string, unknown, Source]>();
    for (const [map, from] of maps) {
      if (!isRecord(map)) throw this.#errorAt(source.offset, 'a merge key needs a map, or a list of maps');
      for (const [key, item] of Object.entries(map).filter(([name]) => !merged.has(name))) {
        merged.set(key, [key, item, from?.entries?.get(key) ?? source]);
      }
    }
    return [...merged.values()];
  }
}

function scalarValue({ source, type, tag }: Scalar.Parsed): ScalarValue {
  if (tag === undefined) return type === 'PLAIN' ? readPlain(source) : source;
  if (tag === `${TAG_PREFIX}binary`) return Buffer.from(source, 'base64').toString();
  return ['int', 'float', 'bool', 'null'].some((name) => tag === TAG_PREFIX + name) ? readPlain(source) : source;
}

function extent(parts: readonly Value[]): Pick<Value, 'size' | 'depth'> {
  return {
    size: parts.reduce((sum, { size }) => sum + size, NODE_SIZE),
    depth: 1 + parts.reduce((deepest, { depth }) => Math.max(deepest, depth), 0),
  };
}

// Every field of every kind, found from the schemas, and manifests with one of them set.
import jsonPatch from 'fast-json-patch';
import { parseReview } from '#dist/admission/request.js';
import { review } from '#dist/admission/review.js';
import { runHook } from '#dist/hooks/pipeline.js';
import { parseHookRequest } from '#dist/hooks/request.js';
import { fromJson, toJson } from '#dist/kit/base/exact-json.js';
import { setOwn } from '#dist/kit/base/json.js';
import { operators } from '#dist/operators/index.js';
import { hazelcast, structure } from '../hazelcast/index.js';
import { hookBody, NOW, reviewOf } from '../offline.js';
import { alpha, beta } from '../pravega/index.js';
import { prestoCluster } from '../presto/index.js';
import { backupOf } from '../redis/backups.js';
import { redisCluster } from '../redis/index.js';
import { policyOf, scaleView, storedRisingWave } from '../risingwave/index.js';

export { operators };

/** Stands in a path for any key of a map. */
export const KEY = 'memory';

/** Each `{ path, node }` below a schema. A list is entered at its first item, and a map at `KEY`. */
export function fieldsOf(node, path) {
  const steps = Object.entries(node.properties ?? {});
  if (node.items) steps.push([0, node.items]);
  if (node.additionalProperties) steps.push([KEY, node.additionalProperties]);
  return [{ path, node }, ...steps.flatMap(([key, child]) => fieldsOf(child, [...path, key]))];
}

export const specFields = (operator) => fieldsOf(operator.specSchema, ['spec']);

/** The least that fits a schema. `index` tells the items of a list apart. */
export function sampleOf(node, index = '') {
  if (node.enum) return node.enum.at(-1);
  if (node.type === 'string') return node.format === 'quantity' ? '1' : `a${index}`;
  if (node.type === 'integer') return Math.min(node.maximum, Math.max(node.minimum, 1) + Number(index));
  if (node.type === 'boolean') return true;
  if (node.type === 'array') return node.minItems ? [sampleOf(node.items)] : [];
  return Object.fromEntries((node.required ?? []).map((key) => [key, sampleOf(node.properties[key], index)]));
}

function put(node, holder, [key, ...rest], value) {
  if (key === undefined) return value;
  const present = holder ?? sampleOf(node);
  const copy = Array.isArray(present) ? [...present] : { ...present };
  const child = node.items ?? node.additionalProperties ?? node.properties?.[key];
  setOwn(copy, key, put(child, present[key], rest, value));
  return copy;
}

/** A copy of a manifest with one field set, and with whatever the blocks on the way to it require. */
export function withField(schema, manifest, [root, ...path], value) {
  return { ...manifest, [root]: put(schema, manifest[root], path, value) };
}

const secretAt = (name) => ({ secret: name, mountPath: `/${name}` });
const pravegaWith = (longtermStorage) =>
  beta({
    version: '0.9.0',
    externalAccess: { enabled: true, type: 'LoadBalancer', domainName: 'example.com' },
    pravega: {
      longtermStorage,
      segmentStoreLoadBalancerIP: '192.0.2.1',
      influxDBSecret: secretAt('influx'),
      segmentStoreSecret: secretAt('keys'),
      authImplementations: { authHandlers: [{ image: 'plugin:1', source: '/lib/*.jar' }] },
    },
  });

const BASES = {
  PrestoCluster: [prestoCluster()],
  PravegaCluster: [
    alpha(),
    pravegaWith({ ecs: { configUri: 'http://ecs', bucket: 'b', credentials: 'keys' } }),
    pravegaWith({ hdfs: { uri: 'hdfs://nn' } }),
    pravegaWith({ custom: { env: { TIER2_STORAGE: 'S3' } } }),
  ],
  RedisCluster: [redisCluster({ redis: { replicas: 3 }, sentinel: { replicas: 3 } })],
  RedisBackup: [backupOf()],
  Hazelcast: [hazelcast()],
  RisingWaveScaleView: [scaleView({ targetRef: { uid: 'U' }, scalePolicy: policyOf('') })],
};

/** Admitted manifests, among which each field has one in which it takes effect. */
export function basesOf({ type: { kind, apiVersion } }) {
  if (BASES[kind] === undefined && !apiVersion.startsWith('hazelcast.com/')) throw new Error(`no manifest of ${kind}`);
  return BASES[kind] ?? [structure(kind)];
}

/** For each field, the manifests worth trying it in: of those that differ only in their store, one. */
export function* casesOf(operator, wanted) {
  for (const { path, node } of specFields(operator).filter((found) => wanted(found.node))) {
    for (const base of basesOf(operator).slice(0, path.includes('longtermStorage') ? undefined : 2)) {
      yield { path, node, set: (value, at = path) => withField(operator.specSchema, base, at, value) };
    }
  }
}

const overTheWire = (value) => fromJson(toJson(value));
const reviewer = { operators, fetchLookups: async () => [storedRisingWave()] };

/** One webhook's answer, with its `patch` decoded and the `fields` that it denies. */
export async function webhook(phase, object, options) {
  const { response } = await review(phase, parseReview(overTheWire(reviewOf(object, options))), reviewer);
  const patch = fromJson(Buffer.from(response.patch ?? btoa('[]'), 'base64').toString());
  return { ...response, patch, fields: response.status?.details.causes.map(({ field }) => field) ?? [] };
}

/** A hook's result, for a stored parent that no webhook need have seen. */
export async function hook(operator, parent, { name = 'sync', cluster, ...seen } = {}) {
  const request = parseHookRequest(operator, overTheWire(hookBody(operator, parent, seen)));
  const result = await runHook({ operator, hook: name, request, now: NOW, cluster });
  return { ...result, request, children: result.reply.children ?? result.reply.attachments };
}

/** The object as it would be stored, or the answer that denies it. */
export async function admitted(object) {
  const mutation = await webhook('mutate', object);
  if (!mutation.allowed) return { denial: mutation };
  const result = jsonPatch.applyPatch(overTheWire(object), mutation.patch, false, true, false).newDocument;
  const validation = await webhook('validate', result);
  return validation.allowed ? { result } : { denial: validation };
}

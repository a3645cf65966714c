// What a bug report needs. It reads no pod's log but Keelhook's own, and keeps no text that a user typed.
import type { AdminApi } from '../../cluster/admin-api.ts';
import { pathOf } from '../../cluster/client.ts';
import { CHILD_REFUSED } from '../../hooks/kstatus.ts';
import { KeelhookError } from '../../kit/base/errors.ts';
import { parseOrNothing } from '../../kit/base/exact-json.ts';
import { isList, isRecord, type JsonRecord, replacedAt, textAt } from '../../kit/base/json.ts';
import type { Operator } from '../../kit/contract/operator.ts';
import type { AnyObject } from '../../kit/kube/objects.ts';
import { deployments, pods } from '../../kit/kube/resources.ts';
import { formats } from '../../kit/schema/formats.ts';
import { propertyNode, type SchemaNode } from '../../kit/schema/node.ts';
import { containerOf, variablesOf } from '../../manifests/deployment.ts';
import { LABELS, SERVICE_NAME } from '../../manifests/target.ts';
import { Mask } from '../../preview/diff/mask.ts';
import { detailsOf, memberOf } from './details.ts';
import { conditionsOf } from './resource.ts';

const LOG_LINES = 500;
const HIDDEN = '(hidden)';
/** Text of these formats names something, or is an amount. */
const PLAIN_FORMATS = ['quantity', 'image', 'objectName', 'dnsLabel', 'serviceName'];
const CHOICES = /^KEELHOOK_(?:OPERATORS|NAMESPACES|REGISTRY_PREFIX|PULL_SECRETS|RUN_AS)$/;

/** A part that cannot be read says why, and leaves the others whole. */
export class Collector {
  readonly missing: string[] = [];

  async attempt<T>(read: () => Promise<T>): Promise<T | undefined> {
    try {
      return await read();
    } catch (error) {
      if (!(error instanceof KeelhookError)) throw error;
      if (!this.missing.includes(error.message)) this.missing.push(error.message);
      return undefined;
    }
  }
}

export async function kubernetesVersion(api: AdminApi): Promise<string | undefined> {
  return textAt(parseOrNothing(await api.text({ method: 'GET', path: '/version' }, 'read the version')), 'gitVersion');
}

export async function serviceReport(api: AdminApi, namespace: string, collector: Collector): Promise<JsonRecord> {
  const deployment = await api.get(deployments, SERVICE_NAME, namespace);
  const variables = Object.entries(deployment ? variablesOf(deployment) : {});
  const replicas = (await api.list(pods, namespace, LABELS)).map(async (pod) => {
    const path = `${pathOf(pods, namespace, pod.metadata.name)}/log?tailLines=${LOG_LINES}`;
    const log = await collector.attempt(() => api.text({ method: 'GET', path }, "read Keelhook's logs"));
    // Any other line is from Node.js or from a user's code, and may quote anything.
    return { ...memberOf(pod, SERVICE_NAME), log: log?.split('\n').filter((line) => line.startsWith('{"level"')) };
  });
  return {
    namespace,
    image: deployment && containerOf(deployment)?.image,
    choices: Object.fromEntries(variables.filter(([name, value]) => CHOICES.test(name) && value !== '')),
    pods: new Mask().apply(await Promise.all(replicas)),
  };
}

export async function resourceReport(api: AdminApi, operator: Operator, stored: AnyObject): Promise<unknown> {
  // Metacontroller's words can quote a child that the API server refused, in an Event and so in this condition.
  const conditions = conditionsOf(stored).map((one) =>
    one.reason === CHILD_REFUSED ? { ...one, message: HIDDEN } : one,
  );
  const parent =
    conditions.length > 0 ? (replacedAt(stored, ['status', 'conditions'], conditions) as AnyObject) : stored;
  const { namespace, name, generation, finalizers, annotations = {} } = parent.metadata;
  const details = await detailsOf({ api, operator, namespace, name }, parent);
  return new Mask().apply({
    ...details,
    conditions: undefined,
    events: details.events.map((event) => (event.source === SERVICE_NAME ? event : { ...event, message: HIDDEN })),
    ...{ generation, finalizers, annotations: Object.keys(annotations) },
    spec: withoutText(parent.spec, operator.specSchema),
    status: parent.status,
  });
}

/** Goes by the schema, not by names: a password can stand in any free text, and be all digits. */
export function withoutText(value: unknown, node: SchemaNode | undefined): unknown {
  if (node === undefined) return HIDDEN;
  if (isList(value)) return value.map((item) => withoutText(item, node.items));
  if (isRecord(value)) {
    const entries = Object.entries(value).map(([key, item]) => [key, withoutText(item, propertyNode(node, key))]);
    return Object.fromEntries(entries);
  }
  return value === null || value === undefined || isPlain(value, node) ? value : HIDDEN;
}

function isPlain(value: unknown, { type, format, enum: choices }: SchemaNode): boolean {
  if (type !== 'string') return typeof value === type.replace('integer', 'number');
  const text = String(value);
  return (
    choices?.includes(text) ?? (format !== undefined && PLAIN_FORMATS.includes(format) && formats[format].test(text))
  );
}

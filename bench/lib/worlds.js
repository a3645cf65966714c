// Sync requests for parents that have settled in memory, with every pod ready.
import { relatedRules, selectRelated } from '#dist/hooks/customize.js';
import { readParent } from '#dist/kit/contract/parent.js';
import { settle } from '#dist/model/settle.js';
import { operators } from '#dist/operators/index.js';
import { admit, hookBody, stored } from '#support/offline.js';
import { EXAMPLES, readObjects } from '#support/paths.js';

const EXAMPLE_FILES = [
  ...['presto-autoscaled', 'pravega-v1beta1', 'redis-sentinel', 'redis-backup'],
  ...['hazelcast-minimal', 'hazelcast-structures', 'hazelcast-map', 'risingwave-spot'],
];
const SINCE = '2026-01-02T03:04:05Z';

const secret = (name, key) => ({ apiVersion: 'v1', kind: 'Secret', metadata: { name }, data: { [key]: 'YmVuY2g=' } });
/** Those that the examples ask their reader to create. */
export const SECRETS = [
  secret('orders-db', 'password'),
  secret('lake-catalog', 'lake.properties'),
  secret('cache-password', 'password'),
];

/** For each kind: its first example, and the other documents of that file. */
export function examples() {
  const files = EXAMPLE_FILES.map((name) => readObjects(`${EXAMPLES}/${name}.yaml`));
  return operators.map((operator) => {
    const isOfKind = ({ kind }) => kind === operator.type.kind;
    const documents = files.find((file) => file.some(isOfKind));
    const object = documents.find(isOfKind);
    return { operator, object, neighbours: documents.filter((other) => other !== object) };
  });
}

const withIdentity = (object) => stored(object, { uid: `uid-${object.kind}-${object.metadata.name}` });
const isWorkload = ({ kind }) => kind === 'Deployment' || kind === 'StatefulSet';

function rolledOut(workload) {
  const { replicas = 1 } = workload.spec;
  const counts = { replicas, readyReplicas: replicas, availableReplicas: replicas, updatedReplicas: replicas };
  const revisions = workload.kind === 'StatefulSet' ? { currentRevision: 'first', updateRevision: 'first' } : {};
  return { ...workload, status: { observedGeneration: 1, ...counts, ...revisions } };
}

function podsOf({ apiVersion, kind, metadata: { name, uid }, spec: { replicas = 1, template } }) {
  return Array.from({ length: replicas }, (_, ordinal) => ({
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: {
      ...template.metadata,
      name: `${name}-${ordinal}`,
      creationTimestamp: SINCE,
      labels: { ...template.metadata.labels, 'controller-revision-hash': 'first' },
      ownerReferences: [{ apiVersion, kind, name, uid, controller: true }],
    },
    spec: template.spec,
    status: {
      phase: 'Running',
      podIP: `192.0.2.${(ordinal % 250) + 1}`,
      conditions: [{ type: 'Ready', status: 'True', lastTransitionTime: SINCE }],
    },
  }));
}

/** A data structure that its members have accepted, beside its running Hazelcast. */
async function structureWorld({ object, neighbours }) {
  const operator = operators.find(({ type }) => type.kind === 'Hazelcast');
  const cluster = neighbours.find(({ kind }) => kind === 'Hazelcast');
  const { parent, children, others } = await settledWorld({ operator, object: cluster, neighbours: [object] });
  const running = { ...parent, status: { ...parent.status, phase: 'Running' } };
  return { status: { state: 'Success' }, given: [running, ...children, ...others] };
}

async function settledWorld(example) {
  const { operator, object, neighbours } = example;
  const admitted = await admit(operator, object, { others: neighbours });
  if (admitted.object === undefined) throw new Error(`${object.kind} is denied: ${admitted.problems.join('; ')}`);
  const { status, given } = object.spec.hazelcastResourceName
    ? await structureWorld(example)
    : { given: [...neighbours, ...SECRETS].map(withIdentity) };
  const react = ({ world, held }) => {
    if (held) throw new Error(`${object.kind} is held, and would cost too little: ${held.message}`);
    const children = world.children.map(withIdentity).map((child) => (isWorkload(child) ? rolledOut(child) : child));
    return { ...world, children, others: [...given, ...children.filter(isWorkload).flatMap(podsOf).map(withIdentity)] };
  };
  const start = { parent: { ...withIdentity(admitted.object), status }, children: [], others: given };
  return settle(operator, start, { react, mostSyncs: 100 });
}

/** The body that Metacontroller would send for an example. */
export async function syncBody(example) {
  const { operator } = example;
  const { parent, children, others } = await settledWorld(example);
  const related = selectRelated(relatedRules(operator, readParent(operator, parent)), [...others, ...children]);
  return JSON.stringify(hookBody(operator, parent, { children, related }));
}

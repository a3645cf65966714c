// Kinds that use each part of the API of the first release, and nothing later. Do not modernize them.
import {
  child,
  condition,
  conditionsField,
  configMaps,
  defineOperator,
  deleteObject,
  deployments,
  emitEvent,
  field,
  hold,
  jobs,
  patchObject,
  problem,
  resourceType,
  secrets,
  warning,
} from 'keelhook';

const volumes = { ...resourceType('v1', 'PersistentVolume', 'persistentvolumes'), clusterScoped: true };
const nodes = resourceType('v1', 'Node', 'nodes');
const resource = (kind) => ({
  group: 'example.com',
  version: 'v1',
  kind,
  plural: `${kind.toLowerCase()}s`,
  description: 'A kind.',
});
const spec = field.block(
  'Wanted.',
  field.optional({
    replicas: field.integer('Pods.', 0, 9),
    secret: field.string('A Secret.', { format: 'objectName' }),
    options: field.map('Options.', field.text('A value.'), 'fileName'),
    memory: field.quantity('Memory.'),
    mode: field.choice('A mode.', ['fast', 'safe']),
  }),
);
const withDefaults = (object) => ({ ...object, spec: { replicas: 1, ...object.spec } });

const report = defineOperator({
  name: 'reports',
  resource: {
    ...resource('Report'),
    otherVersions: ['v1beta1'],
    shortNames: ['rep'],
    columns: [{ name: 'Pods', type: 'integer', jsonPath: '.status.replicas' }],
    scale: {
      specReplicasPath: '.spec.replicas',
      statusReplicasPath: '.status.replicas',
      labelSelectorPath: '.status.selector',
    },
  },
  schema: {
    spec,
    status: field.block('Seen.', { replicas: field.integer('Pods.', 0, 9), conditions: conditionsField }),
  },
  settings: { schema: field.block('Settings.', { image: field.string('An image.') }), defaults: { image: 'report:1' } },
  children: [configMaps, deployments, jobs],
  permissions: [
    { resource: secrets, verbs: ['get', 'patch', 'delete'] },
    { resource: volumes, verbs: ['get', 'patch'] },
    { resource: nodes, verbs: ['get'] },
  ],
  guards: [{ resource: configMaps, matchCondition: 'has(object.data)', validate: () => [] }],
  resyncPeriodSeconds: 60,
  withDefaults,
  *validate({ spec: { replicas, mode } }) {
    if (replicas > 7) yield problem(['spec', 'replicas'], 'is too many');
    if (mode === 'fast') yield warning(['spec', 'mode'], 'is not safe');
  },
  related: ({ spec: { secret } }) => [
    { resource: secrets, names: secret ? [secret] : [] },
    { resource: configMaps, labels: { shared: 'true' } },
    { resource: nodes, all: true },
  ],
  plan({
    parent: {
      metadata: { name },
      spec: { replicas, options, memory },
    },
    children,
    related,
    settings,
  }) {
    const template = {
      metadata: { labels: { name } },
      spec: { containers: [{ name: 'main', image: settings.image, resources: { limits: { memory } } }] },
    };
    const labelled = related
      .list(secrets)
      .map((found) => patchObject(secrets, found, { merge: { metadata: { labels: { name } } } }));
    return {
      children: [
        child(configMaps, { metadata: { name }, data: options }),
        child(deployments, { metadata: { name }, spec: { replicas, selector: { matchLabels: { name } }, template } }),
        ...children.list(jobs).map(hold),
      ],
      effects: [...labelled, emitEvent('Normal', 'Planned', 'Planned')],
      status: {
        replicas,
        conditions: [condition('Ready', related.all().length > 0, 'Seen', `${children.all().length} children`)],
      },
      resyncAfter: 30,
    };
  },
  finalize: ({ related }) => ({
    children: [],
    effects: related.list(secrets).map((found) => deleteObject(secrets, found)),
    status: { replicas: 0, conditions: [] },
    finalized: true,
  }),
});

const note = defineOperator({
  name: 'notes',
  resource: resource('Note'),
  controller: 'decorator',
  schema: { spec, status: field.block('Seen.', { replicas: field.integer('Pods.', 0, 9) }) },
  children: [configMaps],
  withDefaults,
  plan: ({ parent }) => ({
    children: [child(configMaps, { metadata: { name: parent.metadata.name } })],
    annotations: { 'example.com/mode': parent.spec.mode ?? null },
    status: { replicas: parent.spec.replicas },
  }),
});

export default [report, note];

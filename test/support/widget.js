// A made-up kind for the parts of the kit's contract that a test needs to bend.
import { conditionsField, configMaps, defineOperator, field, secrets } from '#dist/kit/index.js';
import { ApiError } from '#dist/kit/kube/cluster.js';

export function defineWidget(overrides = {}) {
  return defineOperator({
    name: 'widget',
    resource: {
      group: 'example.com',
      version: 'v1',
      otherVersions: ['v1beta1'],
      kind: 'Widget',
      plural: 'widgets',
      description: 'A widget.',
    },
    schema: {
      spec: field.block(
        'Wanted.',
        field.optional({
          size: field.integer('Its size.', 0, 10),
          target: field.string('A Secret.'),
          options: field.map('Options.', field.text('A value.')),
          parts: field.list('Parts.', field.block('A part.', { name: field.string('Its name.') })),
        }),
      ),
      status: field.block('Seen.', field.optional({ note: field.string('A note.'), conditions: conditionsField })),
    },
    children: [configMaps],
    permissions: [{ resource: secrets, verbs: ['get', 'patch', 'delete'] }],
    withDefaults: (object) => ({ ...object, spec: { size: 1, ...object.spec } }),
    plan: ({ parent }) => ({ children: [configMap(parent.metadata.name)], status: {} }),
    ...overrides,
  });
}

export function widget(spec = {}, metadata = {}, status = undefined) {
  return { apiVersion: 'example.com/v1', kind: 'Widget', metadata: { name: 'w', ...metadata }, spec, status };
}

export function configMap(name, metadata = {}) {
  return { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, ...metadata }, data: { key: 'value' } };
}

export function secret(name, data = {}) {
  const encoded = Object.entries(data).map(([key, value]) => [key, Buffer.from(value).toString('base64')]);
  const metadata = { name, namespace: 'default', uid: `uid-${name}`, resourceVersion: '3' };
  return { apiVersion: 'v1', kind: 'Secret', metadata, data: Object.fromEntries(encoded) };
}

/** A cluster that holds `objects` and records its calls. `refuse` maps a verb to the status that it fails with. */
export function recordingCluster(objects, refuse = {}) {
  const calls = [];
  const record = (verb) => async (ref, body) => {
    calls.push({ verb, ...ref, body });
    if (refuse[verb]) throw new ApiError(refuse[verb], `the API server answered ${refuse[verb]}`);
    const isIt = ({ kind, metadata }) =>
      kind === ref.resource.kind && metadata.name === ref.name && metadata.namespace === ref.namespace;
    return verb === 'get' ? objects.find(isIt) : undefined;
  };
  const writes = () => calls.filter(({ verb }) => verb !== 'get');
  return {
    calls,
    writes,
    get: record('get'),
    create: record('create'),
    patch: record('patch'),
    delete: record('delete'),
  };
}

// A user's file: a kind that reads the cluster at admission and can fail, and a policy.
import { configMaps, defineOperator, definePolicy, field, pods, problem, secrets } from 'keelhook';

export const gadget = defineOperator({
  name: 'gadget',
  resource: { group: 'example.com', version: 'v1', kind: 'Gadget', plural: 'gadgets', description: 'A gadget.' },
  schema: {
    spec: field.block(
      'Wanted.',
      field.optional({ secret: field.string('A Secret.'), fail: field.string('An error.') }),
    ),
    status: field.block('Seen.', {}),
  },
  children: [configMaps],
  lookups: [{ resource: secrets, names: ({ spec }) => (spec.secret ? [spec.secret] : []) }],
  withDefaults: (object) => object,
  *validate({ spec }, { lookups }) {
    if (spec.secret && lookups && !lookups.get(secrets, spec.secret)) yield problem(['spec', 'secret'], 'is missing');
  },
  plan({ parent }) {
    if (parent.spec.fail) throw Object.assign(new TypeError(parent.spec.fail), { statusCode: 403 });
    return { children: [], status: {} };
  },
});

export const owners = definePolicy({
  name: 'owners',
  match: { resources: [pods], operations: ['CREATE', 'DELETE'] },
  mutate(pod, { user }) {
    pod.metadata.labels = { ...pod.metadata.labels, owner: user.username };
  },
  *validate({ metadata }) {
    if (metadata.name === 'bug') throw new TypeError('hunter2');
    if (metadata.labels?.owner === undefined) yield problem(['metadata', 'labels', 'owner'], 'is required');
  },
});

export default [gadget, owners];

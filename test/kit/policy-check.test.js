import { definePolicy, pods, resourceType } from 'keelhook';
import t from 'tap';
import { namespaces, nodes } from '#support/policies.js';

const good = { name: 'p', match: { resources: [pods] }, validate() {} };
const matching = (match) => ({ ...good, match: { ...good.match, ...match } });
const requiring = (requirement) => matching({ objectSelector: { matchExpressions: [requirement] } });
const on = (...names) => matching({ resources: [resourceType(...names)] });

t.test('a malformed policy is refused, with the field and the cause', async (t) => {
  const cases = [
    [undefined, 'the policy is malformed: it must be an object'],
    [{ validate() {} }, 'name: is required; match: is required'],
    [{ ...good, name: 'No Latest' }, 'the policy No Latest is malformed: name: must be at most 63 lower-case'],
    [{ ...good, validate: undefined }, 'it needs mutate, validate or both'],
    [{ ...good, mutates() {} }, 'mutates: unknown field; did you mean mutate?'],
    [{ ...good, validate: [] }, 'validate: must be a function'],
    [{ ...good, async validate() {} }, 'validate: must not be async'],
    [{ ...good, *mutate() {} }, 'mutate: must not be a generator'],
    [{ ...good, failurePolicy: 'ignore' }, 'failurePolicy: must be one of Fail, Ignore'],
    [matching({ resources: [] }), 'match.resources: must not be empty'],
    [matching({ resources: pods }), 'match.resources: must be a list'],
    [matching({ resources: ['pods'] }), 'match.resources[0]: must be a type such as pods'],
    [on('v1', 'Pod', '*'), 'plural: cannot be a wildcard or a subresource'],
    [on('v1', 'Pod', 'pods/status'), 'plural: cannot be a wildcard or a subresource'],
    [on('v1', 'Pod', 'Pods'), 'plural: must be a DNS-1035 label'],
    [on("it's/v1", 'A', 'as'), 'apiVersion: must have a group of'],
    [on('apps/*', 'A', 'as'), 'apiVersion: must have a version'],
    [on('admissionregistration.k8s.io/v1', 'A', 'as'), 'cannot be A: the API server calls no webhook for it'],
    [on('authentication.k8s.io/v1', 'TokenReview', 'tokenreviews'), 'cannot be TokenReview'],
    [matching({ operations: [] }), 'match.operations: must not be empty'],
    [matching({ operations: ['create'] }), 'match.operations[0]: must be one of CREATE, UPDATE, DELETE'],
    [matching({ labelSelector: {} }), 'match.labelSelector: unknown field; the fields are resources,'],
    [matching({ objectSelector: { app: 'web' } }), 'match.objectSelector.app: unknown field'],
    [matching({ objectSelector: { matchLabels: { on: true } } }), 'matchLabels.on: must be a string'],
    [matching({ namespaceSelector: { matchLabels: { 'a b': 'c' } } }), 'must have a key of'],
    [requiring({ key: 'a', operator: 'In' }), 'matchExpressions[0].values: must not be empty for In'],
    [requiring({ key: 'a', operator: 'Exists', values: ['b'] }), 'values: must be empty for Exists'],
    [requiring({ key: 'a', operator: 'Equals' }), 'operator: must be one of In, NotIn'],
    [matching({ resources: [nodes], namespaceSelector: {} }), 'has no effect on cluster-scoped kinds'],
    [{ ...matching({ operations: ['DELETE'] }), mutate() {} }, 'mutate: would never run'],
    [{ ...matching({ operations: ['CREATE', 'DELETE'] }), mutate() {}, validate: undefined }, 'DELETE with validate'],
  ];
  for (const [definition, message] of cases) t.throws(() => definePolicy(definition), { message }, message);
});

t.test('a built-in kind is known to be cluster-scoped, and a Namespace takes a namespace selector', async (t) => {
  const { definition } = definePolicy(matching({ resources: [pods, nodes] }));
  t.strictSame(
    definition.match.resources.map(({ clusterScoped }) => clusterScoped),
    [undefined, true],
  );
  t.doesNotThrow(() => definePolicy(matching({ resources: [namespaces], namespaceSelector: {} })));
});

import fc from 'fast-check';
import jsonPatch from 'fast-json-patch';
import t from 'tap';
import { exactPatch } from '#dist/admission/patch.js';
import { policyRoutes, reviewPolicy } from '#dist/admission/policy-review.js';
import { parsePolicyReview, REVIEW_TYPE } from '#dist/admission/request.js';
import { fromJson, toJson } from '#dist/kit/base/exact-json.js';
import { problem, warning } from '#dist/kit/base/findings.js';
import { definePolicy } from '#dist/kit/contract/policy.js';
import { pods } from '#dist/kit/kube/resources.js';

const podWith = (rest = {}, metadata = {}) => ({
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: { name: 'a', namespace: 'b', ...metadata },
  ...rest,
});

/** The answer of a policy with one rule. */
function ask(rules, request = {}) {
  const phase = 'mutate' in rules ? 'mutate' : 'validate';
  const operations = ['CREATE', 'UPDATE', ...(phase === 'validate' ? ['DELETE'] : [])];
  const policy = definePolicy({ name: 'p', match: { resources: [pods], operations }, ...rules });
  const route = policyRoutes([policy]).find(({ path }) => path === `/${phase}/p`);
  const whole = { uid: 'u', operation: 'CREATE', kind: { version: 'v1', kind: 'Pod' }, object: podWith(), ...request };
  const { review, failure } = reviewPolicy(route, parsePolicyReview({ ...REVIEW_TYPE, request: whole }));
  const { patch, ...response } = review.response;
  return { ...response, failure, patch: patch && Buffer.from(patch, 'base64').toString() };
}

t.test('a patch leads from any JSON value to any other', async (t) => {
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(null, 0, 1, '', 'a', false),
      fc.array(tie('value'), { maxLength: 4 }),
      fc.dictionary(fc.constantFrom('', 'a/b', '~1', '0', '-'), tie('value')),
    ),
  }));
  const leads = fc.property(value, value, (a, b) => {
    const [before, after] = JSON.parse(JSON.stringify([{ root: a }, { root: b }]));
    const { newDocument } = jsonPatch.applyPatch(structuredClone(before), exactPatch(before, after), true);
    return (
      exactPatch(before, structuredClone(before)).length === 0 && jsonPatch.compare(newDocument, after).length === 0
    );
  });
  t.doesNotThrow(() => fc.assert(leads, { seed: 1, numRuns: 2000 }));
});

t.test('a patch names only what the rule changed', async (t) => {
  const spec =
    '{"big":9223372036854775807,"nothing":null,"__proto__":{"toJSON":1},"hasOwnProperty":[],"list":[{"n":9007199254740993},null]}';
  const patchOf = (mutate) => ask({ mutate }, { object: podWith({ spec: fromJson(spec) }) }).patch;
  t.equal(
    patchOf(() => {}),
    undefined,
  );
  t.equal(
    patchOf((pod) => ({ ...pod, spec: { ...pod.spec, extra: undefined } })),
    undefined,
  );
  t.equal(
    patchOf(({ spec }) => void spec.list.unshift(spec.big)),
    '[{"op":"add","path":"/spec/list/0","value":9223372036854775807}]',
  );
  t.equal(
    patchOf(({ spec }) => void spec.list.shift()),
    '[{"op":"remove","path":"/spec/list/0"}]',
  );
  t.equal(
    patchOf(({ spec }) => void (spec.nothing = undefined)),
    '[{"op":"remove","path":"/spec/nothing"}]',
  );
  t.equal(
    patchOf(({ spec }) => void (spec.__proto__.toJSON = 2)),
    '[{"op":"replace","path":"/spec/__proto__/toJSON","value":2}]',
  );
  t.equal(
    patchOf((pod) => void (pod.metadata.labels = { 'a/b': 'c' })),
    '[{"op":"add","path":"/metadata/labels","value":{"a/b":"c"}}]',
  );
});

t.test('a name that is still to be generated is empty, and stays out of the patch', async (t) => {
  const object = { ...podWith(), metadata: { generateName: 'a-' } };
  const { patch } = ask({ mutate: (pod) => ({ ...pod, length: pod.metadata.name.length }) }, { object });
  t.equal(patch, '[{"op":"add","path":"/length","value":0}]');
});

t.test('a rule sees the old object, the user and dryRun', async (t) => {
  const seen = [];
  const validate = (...given) => void seen.push(given);
  const userInfo = { username: 'ann', uid: '7', groups: ['g'], extra: { scopes: ['s'] } };
  const oldObject = podWith({ spec: { old: true } });
  ask({ validate }, { operation: 'UPDATE', oldObject, userInfo, dryRun: true });
  ask({ validate }, { operation: 'DELETE', oldObject, object: null });
  t.strictSame(seen, [
    [podWith(), { operation: 'UPDATE', old: oldObject, user: userInfo, dryRun: true }],
    [
      oldObject,
      {
        operation: 'DELETE',
        old: oldObject,
        user: { username: '', uid: undefined, groups: [], extra: {} },
        dryRun: false,
      },
    ],
  ]);
  t.throws(() => ask({ validate }, { operation: 'DELETE' }), { message: 'request.oldObject must be an object' });
});

t.test('problems deny with 403, and a warning keeps to one line', async (t) => {
  const answer = ask({ validate: () => [problem(['spec', 'a'], 'is wrong'), warning(['spec'], 'is\n  odd')] });
  t.has(answer, { allowed: false, status: { code: 403, message: 'spec.a: is wrong' } });
  t.strictSame(answer.warnings, ['spec: is odd']);
});

t.test('a rule that fails says so, and never quotes the object', async (t) => {
  const object = podWith({ spec: { password: 'hunter2' } });
  const raise = (error) => {
    throw error;
  };
  const cases = [
    [{ validate: ({ spec }) => JSON.parse(spec.password) }, 'unexpected SyntaxError'],
    [{ validate: ({ spec }) => raise(spec.password) }, 'unexpected error'],
    [{ validate: ({ spec }) => raise(new Error(`\n    at ${spec.password}`)) }, 'unexpected Error'],
    [{ validate: ({ spec }) => [spec.password] }, 'it must yield only problem'],
    [{ validate: () => false }, 'it must yield only problem'],
    [{ mutate: ({ spec }) => spec }, 'it must return the whole object, or nothing'],
    [{ mutate: (pod) => Promise.resolve(pod) }, 'it must return the whole object, or nothing'],
    [{ mutate: ({ spec }) => Promise.reject(new Error(spec.password)) }, 'it must return the whole object'],
    [{ validate: ({ spec }) => Promise.reject(new Error(spec.password)) }, 'it must yield only problem'],
    [{ mutate: (pod) => void (pod.spec.self = pod) }, 'unexpected'],
    [{ mutate: (pod) => ({ ...pod, kind: 'Job' }) }, 'it must leave kind as it is'],
    [{ mutate: (pod) => void (pod.metadata.namespace = 'kube-system') }, 'it must leave metadata.namespace as it is'],
  ];
  for (const [rules, cause] of cases) {
    const [failed, skipped] = [ask(rules, { object }), ask({ ...rules, failurePolicy: 'Ignore' }, { object })];
    t.match(failed, {
      allowed: false,
      status: { code: 500, message: `of the policy p failed: ${cause}` },
      failure: { error: cause },
    });
    t.match(skipped, { allowed: true, warnings: [cause], failure: { error: cause } });
    t.equal(skipped.patch, undefined);
    t.notMatch(toJson([failed, skipped]), 'hunter2');
  }
});

t.test('a deletion that was admitted can finish, but lets no edit through', async (t) => {
  const denies = { validate: () => [problem([], 'no')] };
  const going = (finalizers, rest) => podWith(rest, { deletionTimestamp: '2026-01-01T00:00:00Z', finalizers });
  const updates = (oldObject, object) => ask(denies, { operation: 'UPDATE', oldObject, object }).allowed;
  t.equal(ask(denies, { operation: 'DELETE', oldObject: going() }).allowed, true);
  t.equal(updates(going(['a', 'b']), going(['b'])), true);
  t.equal(updates(going(['a', 'b']), going(['b'], { spec: {} })), false);
  t.equal(updates(going(['a']), going(['b'])), false);
  t.equal(updates(podWith({}, { finalizers: ['a'] }), podWith()), false);
});

t.test('a request that the policy does not match is not given to its rule', async (t) => {
  const requests = [{ kind: { version: 'v1', kind: 'Secret' } }, { subResource: 'status' }, { operation: 'CONNECT' }];
  for (const request of requests) {
    t.match(ask({ validate: () => [problem([], 'no')] }, request), { allowed: true, warnings: ['out of date'] });
  }
});

import t from 'tap';
import { describeFinding } from '#dist/kit/base/findings.js';
import {
  checkAffinity,
  checkEnv,
  checkEnvFrom,
  checkEnvOrder,
  checkResources,
  checkTolerations,
  checkTopologySpread,
} from '#dist/kit/index.js';

const REQUIRED = 'requiredDuringSchedulingIgnoredDuringExecution';
const nodeTerm = (term) => ({ nodeAffinity: { [REQUIRED]: { nodeSelectorTerms: [term] } } });
const podTerm = (term) => ({ podAntiAffinity: { [REQUIRED]: [{ topologyKey: 'zone', ...term }] } });
const from = (valueFrom) => [{ name: 'A', valueFrom }];

for (const [check, value, expected] of [
  [
    checkResources,
    { requests: { cpu: '1001m' }, limits: { cpu: '1' } },
    'x.requests.cpu: 1001m is above the limit of 1',
  ],
  [checkResources, { requests: { memory: '2G' }, limits: { memory: '2Gi' } }],
  [checkResources, { limits: { memroy: '1' } }, 'x.limits.memroy: is not a resource'],
  [checkResources, { requests: { 'a.com/gpu': '1' } }, 'x.requests[a.com/gpu]: must have an equal limit'],
  [checkResources, { limits: { 'a.com/gpu': '0.5' } }, 'must be a whole number'],
  [checkTolerations, [{ operator: 'Exists' }, { key: 'a', value: 'b' }]],
  [checkTolerations, [{ value: 'b' }], 'x[0].operator: must be Exists'],
  [checkTolerations, [{ key: 'a b' }], 'x[0].key: must be'],
  [checkTolerations, [{ key: 'a', operator: 'Exists', value: 'b' }], 'x[0].value: must be empty'],
  [checkTolerations, [{ key: 'a', tolerationSeconds: 1 }], 'x[0].effect: must be NoExecute'],
  [checkEnv, [{ name: 'A' }, { name: 'A' }], 'x[1].name: "A" is listed twice'],
  [checkEnv, [{ name: 'A', value: 'v', valueFrom: { fieldRef: { fieldPath: 'status.podIP' } } }], 'not both'],
  [checkEnv, from({}), 'x[0].valueFrom: must have exactly one'],
  [checkEnv, from({ fieldRef: { fieldPath: "metadata.labels['a']" } })],
  [checkEnv, from({ fieldRef: { fieldPath: 'status.phase' } }), 'fieldPath: must be one of'],
  [checkEnv, from({ resourceFieldRef: { resource: 'limits.memory', divisor: '1024Ki' } })],
  [checkEnv, from({ resourceFieldRef: { resource: 'limits.cpu', divisor: '1Mi' } }), 'divisor: must be a single unit'],
  [checkEnvFrom, [{ prefix: 'A_' }], 'x[0]: must have exactly one'],
  [
    checkAffinity,
    nodeTerm({ matchExpressions: [{ key: 'a', operator: 'In' }] }),
    'values: must not be empty with the operator In',
  ],
  [
    checkAffinity,
    nodeTerm({ matchExpressions: [{ key: 'a', operator: 'Gt', values: ['1', '2'] }] }),
    'exactly one value',
  ],
  [
    checkAffinity,
    nodeTerm({ matchFields: [{ key: 'metadata.name', operator: 'In', values: [] }] }),
    'exactly one name',
  ],
  [
    checkAffinity,
    podTerm({ labelSelector: { matchExpressions: [{ key: 'a', operator: 'Exists', values: ['b'] }] } }),
    'must be empty',
  ],
  [checkAffinity, podTerm({ matchLabelKeys: ['a'] }), 'labelSelector: is required'],
  [checkAffinity, podTerm({ labelSelector: {} })],
]) {
  const findings = [...check(value, ['x'])].map(describeFinding);
  t.equal(findings.length, expected ? 1 : 0, `${check.name} ${JSON.stringify(value)}`);
  if (expected) t.match(findings[0], expected);
}

t.test('a variable inserted before the one that expands it brings a warning, on update only', async (t) => {
  const [host, url] = [
    { name: 'HOST', value: 'db' },
    { name: 'URL', value: 'x://$(HOST)' },
  ];
  const warnings = (old) => [...checkEnvOrder([host, url], old, ['env'])].map(describeFinding);
  t.match(warnings([url]), [/^env\[1\]: cannot expand "HOST"/]);
  for (const old of [undefined, [host], [host, url]]) t.strictSame(warnings(old), []);
});

t.test('a key that a selector already has cannot be matched again', async (t) => {
  const labelSelector = { matchLabels: { app: 'a' } };
  const term = { topologyKey: 'zone', labelSelector, matchLabelKeys: ['app'] };
  const spread = [{ ...term, maxSkew: 1, whenUnsatisfiable: 'DoNotSchedule' }];
  t.strictSame([...checkTopologySpread(spread, ['spread'])].map(describeFinding), [
    'spread[0].matchLabelKeys: must share no key with labelSelector',
  ]);
  const affinity = { podAffinity: { [REQUIRED]: [{ ...term, matchLabelKeys: ['b'], mismatchLabelKeys: ['b'] }] } };
  t.strictSame(
    [...checkAffinity(affinity, [])].map(({ message }) => message),
    ['must share no key with mismatchLabelKeys'],
  );
});

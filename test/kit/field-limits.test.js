// That the API server agrees is in cluster/parts.test.js.
import { Ajv } from 'ajv';
import fc from 'fast-check';
import t from 'tap';
import { selectOperators } from '#dist/cli/selection.js';
import { field } from '#dist/index.js';
import { describeFinding } from '#dist/kit/base/findings.js';
import { customResourceDefinition } from '#dist/manifests/crd.js';
import { editorSchema } from '#dist/preview/editor-schema.js';
import { valuesOf } from '#dist/testing/arbitraries.js';
import { applyManifest, properties, settle } from '#dist/testing/index.js';
import { BREACHES, defineGauge, gauge, PATTERNS } from '#support/gauge.js';
import { sectionsOf } from '../../scripts/generate-reference.js';

const operator = defineGauge();
const asJson = (value) => JSON.parse(JSON.stringify(value));
const crdSpec = (kind) => customResourceDefinition(kind).spec.versions[0].schema.openAPIV3Schema.properties.spec;

t.test('admission, the CRD and the editor schema each hold every limit', async (t) => {
  const ajv = new Ajv({ strict: false });
  const [crd, editor] = [crdSpec(operator), editorSchema(operator)].map((schema) => ajv.compile(asJson(schema)));
  const judge = (manifest) => ({
    problems: operator.readSpec(manifest.spec).problems.map((found) => [found.code, describeFinding(found)]),
    crd: crd(manifest.spec),
    editor: editor(manifest),
  });
  t.strictSame(judge(gauge()), { problems: [], crd: true, editor: true });
  for (const [changes, ...found] of BREACHES) {
    t.strictSame(judge(gauge(changes)), { problems: [found], crd: false, editor: false }, found[1]);
  }
});

t.test('a pattern that the API server cannot read is checked by the webhook alone', async (t) => {
  for (const [pattern, text, isInCrd] of PATTERNS) {
    const kind = defineGauge({ id: field.string('An id.', { pattern }) });
    const problems = [text, '!!'].map((id) => kind.readSpec(gauge({ id }).spec).problems.length);
    t.strictSame([problems, crdSpec(kind).properties.id.pattern], [[0, 1], isInCrd ? pattern : undefined], pattern);
  }
});

t.test('generated specs keep to the limits, and have fractions and both bounds', async (t) => {
  const specs = fc.sample(valuesOf(operator.specSchema), { seed: 1, numRuns: 3000 });
  t.strictSame(specs.flatMap((spec) => operator.readSpec(spec).problems).slice(0, 3), []);
  const shares = new Set(specs.map(({ share }) => share));
  t.ok(shares.size > 100 && shares.has(0.25) && shares.has(0.75));
  t.ok(specs.some(({ offset }) => offset < 0));
  const awkward = defineGauge({ id: field.string('An id.', { pattern: '^(?!kube-)' }) });
  for (const { name, check } of properties(awkward, { runs: 10 })) await t.resolves(check, name);
});

t.test('--set takes a fraction', async (t) => {
  const select = (text) => selectOperators([operator], { set: [{ operator: 'gauge', key: 'scale', text }] })[0];
  const halved = select('.5');
  t.equal((await settle(halved, await applyManifest(halved, gauge()))).parent.status.share, 0.25);
  t.equal(select(String(1e-7)).settings.scale, 1e-7);
  t.throws(() => select('2.5'), { message: 'gauge.scale: must be 2 or less' });
  t.throws(() => select('half'), { message: 'gauge.scale: must be a number, not a string' });
});

t.test('the reference states the limits', async (t) => {
  const rows = sectionsOf({ spec: operator.specSchema }).at(-1).split('\n').slice(2);
  t.strictSame(
    rows.map((row) => row.split(' | ')[1]),
    [
      'number, 0.25 to 0.75',
      'number',
      'string of at most 6 characters that matches `^(?:eu\\|us)-\\d+$`',
      'string of 1 to 2 characters',
      'list of at most 1 string',
    ],
  );
});

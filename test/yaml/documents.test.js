import fc from 'fast-check';
import t from 'tap';
import { readDocuments } from '#dist/yaml/documents.js';
import { toYamlDocuments } from '#dist/yaml/write.js';
import { SEED } from '#support/inputs/arbitraries.js';
import { parseObjects } from '#support/paths.js';

const HEAD = 'apiVersion: v1\nkind: A\n';
const CLEAN = `${HEAD}data:\n  file: |\n    one\n    two\n`;
const OBJECT = { apiVersion: 'v1', kind: 'A', data: { file: 'one\ntwo\n' } };
const read = (bytes) => readDocuments(Buffer.from(bytes), 'f.yaml');

t.test('files as people save them give the same objects', async (t) => {
  const utf16 = Buffer.from(`\ufeff${CLEAN}`, 'utf16le');
  for (const [form, bytes] of Object.entries({
    CRLF: CLEAN.replaceAll('\n', '\r\n'),
    'a byte order mark': `\ufeff${CLEAN}`,
    'UTF-16': utf16,
    'big-endian UTF-16': Buffer.from(utf16).swap16(),
    'empty documents and comments': `---\n# nothing\n---\n${CLEAN}---\n`,
    'JSON with tabs': JSON.stringify(OBJECT, undefined, '\t'),
    'a List': JSON.stringify({ apiVersion: 'v1', kind: 'List', items: [OBJECT] }),
    'UTF-16 with no mark': utf16.subarray(2),
    'files joined with their marks': `# one\n---\n\ufeff${CLEAN}`,
    'a list of one kind': JSON.stringify({ apiVersion: 'v1', kind: 'AList', items: [{ data: OBJECT.data }] }),
    'JSON objects in a row': `{"kind": "List", "items": [], "note": "\\"} {"}\n${JSON.stringify(OBJECT)}`,
    'a merge key': `<<: {apiVersion: v1, kind: A}\n${CLEAN.replace(HEAD, '')}`,
  })) {
    t.strictSame(parseObjects(bytes), [OBJECT], form);
  }
});

t.test('plain scalars are read as kubectl reads them', async (t) => {
  const [{ values }] = parseObjects(
    `${HEAD}values: [yes, Off, ~, 0755, 089, 0x1f, 1_000, 1e3, 12:30, 2026-01-02, "on", !!str 1]`,
  );
  t.strictSame(values, [true, false, null, 493, 89, 31, 1000, 1000, '12:30', '2026-01-02', 'on', '1']);
});

t.test('a field is located at its key, or at the nearest block that is written', async (t) => {
  const [, { locate }] = read(`${CLEAN}---\n${HEAD}base: &base\n  list:\n    - a\n    - b: 1\ncopy: *base\n`);
  t.equal(locate(['base', 'list', 1, 'b']), 'f.yaml:13:7');
  t.equal(locate(['base', 'absent', 'deeper']), 'f.yaml:10:1');
  t.equal(locate(['copy', 'list']), 'f.yaml:11:3');
  const [merged] = read(`${HEAD}base: &base\n  a: 1\ncopy:\n  <<: *base\n  b: 2\n`);
  t.strictSame([merged.locate(['copy', 'a']), merged.locate(['copy', 'b'])], ['f.yaml:4:3', 'f.yaml:7:3']);
});

t.test('what cannot be read is refused with its position, and is not quoted', async (t) => {
  const bomb = Array.from(
    { length: 9 },
    (_, level) => `l${level + 1}: &l${level + 1} [${Array(9).fill(`*l${level}`)}]`,
  ).join('\n');
  for (const [bytes, message] of [
    [`${HEAD}a: hunter2: x\n`, /^f.yaml:3:4: Nested mappings/],
    [`${HEAD}a:\n\tb: hunter2\n`, /^f.yaml:4:1: Tabs/],
    [`${HEAD}a: "hunter2\n`, /^f.yaml:4:1: Missing closing/],
    [`${HEAD}a: "\\Uhunter2!"\n`, /^f.yaml:3:5: invalid escape/],
    [`${HEAD}a: |hunter2\n`, /^f.yaml:3:5: Block scalar header/],
    [`${HEAD}a: !hunter2!x y\n`, /^f.yaml:3:4: /],
    [`${HEAD}a: *hunter2\n`, /^f.yaml:3:4: this alias is not defined/],
    [`${HEAD}a: &a [*a]\n`, /circular/],
    [`${HEAD}l0: &l0 x\n${bomb}`, /expands too far/],
    [`${HEAD}l0: &l0 {a: 1}\n${bomb.replaceAll('[', '{<<: [').replaceAll(']', ']}')}`, /expands too far/],
    [`${HEAD}a: &a {<<: *a}\n`, /circular/],
    [`${HEAD}a: ${'['.repeat(10_000)}`, /^f.yaml:3:\d+: nested too deeply/],
    [`${HEAD}a:\n${'- '.repeat(10_000)}`, /^f.yaml:4:\d+: nested too deeply/],
    [`${HEAD}a: {{ .Values.hunter2 }}\n`, /^f.yaml:3:5: a key must be text; this looks like a template/],
    [`${HEAD}{{- if .hunter2 }}\na: 1\n`, /^f.yaml:3:\d+: .*looks like a template/],
    [`${HEAD}<<<<<<< hunter2\na: 1\n`, /^f.yaml:3:1: this is a marker of a merge conflict/],
    [`${HEAD}~: hunter2\n`, /^f.yaml:3:1: a key must be text; quote it/],
    [`${HEAD}a: .inf\n`, /^f.yaml:3:4: is read as infinity/],
    [`${HEAD}<<: hunter2\n`, /^f.yaml:3:5: a merge key needs a map/],
    [`${HEAD}a: &a ${'x'.repeat(2 ** 20)}\nb: [${Array(99).fill('*a')}]`, /^f.yaml:4:\d+: this alias expands too far/],
    [`${HEAD}a: &a ${'['.repeat(60)}${']'.repeat(60)}\nb: ${'['.repeat(60)}*a${']'.repeat(60)}`, /nested too deeply/],
    [`${JSON.stringify(OBJECT)}\n{"a": "hunter2" "b": 1}`, /^f.yaml:2:\d+: /],
    [`\`\`\`yaml\n${HEAD}`, /^f.yaml:1:1: this is a Markdown fence/],
    [`a:\u00a0hunter2\n${HEAD}`, /^f.yaml:1:1: this line has a no-break space/],
    ['- hunter2', /^f.yaml:1:1: not a Kubernetes object/],
    ['apiVersion: v1', /kind is missing/],
    ['kind: A', /apiVersion is missing/],
    [Buffer.from(`${HEAD}a: é`, 'latin1'), /^f.yaml:3:4: is not valid UTF-8/],
  ]) {
    const error = t.throws(() => read(bytes), { code: 'MalformedRequest', message });
    t.notMatch(error.message, 'hunter');
  }
});

t.test('what is written is read back the same', async (t) => {
  const awkward = fc.constantFrom(
    'on',
    'N',
    '0755',
    '1_0',
    '1e3',
    '~',
    '',
    ' a',
    'a\n b\n\n',
    'a\r\nb',
    '0o7',
    '<<',
    '2026-01-02',
  );
  const text = fc.oneof(awkward, fc.string(), fc.string({ unit: fc.constantFrom(...'a \t\n#:-"\\') }));
  const survives = (key, value) => {
    const object = { ...OBJECT, data: { [key]: value } };
    return JSON.stringify(parseObjects(toYamlDocuments([object, object]))) === JSON.stringify([object, object]);
  };
  t.doesNotThrow(() => fc.assert(fc.property(text, text, survives), { seed: SEED, numRuns: 3000 }));
});

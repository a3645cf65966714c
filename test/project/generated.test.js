import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { parse } from 'yaml';
import { CHART, chartFiles, GENERATED } from '../../scripts/generate-chart.js';
import { BASE, baseFiles } from '../../scripts/generate-manifests.js';

t.test('manifests/base is what the definitions generate; if not, run "npm run generate"', async (t) => {
  const files = baseFiles();
  t.strictSame(readdirSync(BASE).sort(), Object.keys(files).sort());
  // Not t.equal, whose diff of the CRDs would take minutes.
  for (const [name, text] of Object.entries(files)) t.ok(readFileSync(join(BASE, name), 'utf8') === text, name);
});

t.test("so are the chart's generated files", async (t) => {
  const files = chartFiles();
  const present = readdirSync(join(CHART, GENERATED)).map((name) => `${GENERATED}/${name}`);
  t.strictSame([...present, 'values.schema.json'].sort(), Object.keys(files).sort());
  for (const [name, text] of Object.entries(files)) t.ok(readFileSync(join(CHART, name), 'utf8') === text, name);
});

t.test("the chart has the package's version", async (t) => {
  const { version } = JSON.parse(readFileSync(join(CHART, '..', '..', 'package.json'), 'utf8'));
  t.hasStrict(parse(readFileSync(join(CHART, 'Chart.yaml'), 'utf8')), { version, appVersion: version });
});

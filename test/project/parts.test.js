// The worked examples. What only a cluster can show of them is in cluster/parts.test.js.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { exampleFile } from '#support/examples.js';
import { ROOT } from '#support/paths.js';
import { run } from '#support/processes.js';

const [, ...sections] = readFileSync(join(ROOT, 'docs', 'extend', 'parts.md'), 'utf8').split(/^## /m);
const unindented = (text) => text.replace(/^ +/gm, '');

t.equal(sections.length, 6);
for (const section of sections) {
  const [part] = section.split('\n');
  t.test(`the example of ${part} passes its own test, and the page quotes it`, async (t) => {
    const result = await run(process.execPath, ['--test-reporter=tap', exampleFile(`parts/${part}.test.ts`)]);
    t.match(result, { code: 0, stdout: /^# pass [1-9]/m });
    const source = unindented(readFileSync(join(ROOT, 'examples', 'parts', `${part}.ts`), 'utf8'));
    for (const quoted of section.match(/(?<=```ts\n)[^]*?(?=^```)/gm))
      t.ok(source.includes(unindented(quoted)), quoted);
  });
}

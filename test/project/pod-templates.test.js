// A release that changes a pod template restarts every user's database, and one that changes an immutable field
// blocks every update. Where that is meant: UPDATE_SNAPSHOTS=1 npm test -- pod-templates
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import t from 'tap';
import { sortedJson } from '#dist/kit/base/json.js';
import { toYamlDocuments } from '#dist/yaml/write.js';
import { keelhook } from '#support/cli.js';
import { EXAMPLES, ROOT, yamlFilesIn } from '#support/paths.js';

const SNAPSHOTS = join(ROOT, 'test', 'snapshots');
const compared = [];

for (const example of yamlFilesIn(EXAMPLES)) {
  await t.test(basename(example), async (t) => {
    const { code, stdout } = await keelhook(['render', '-o', 'json', example]);
    t.equal(code, 0);
    const workloads = JSON.parse(stdout)
      .items.filter(({ spec }) => spec?.template)
      .map(({ kind, metadata: { name }, spec: { selector, serviceName, volumeClaimTemplates, template } }) =>
        JSON.parse(sortedJson({ kind, name, selector, serviceName, template, volumeClaimTemplates })),
      );
    if (workloads.length === 0) return;
    const snapshot = join(SNAPSHOTS, basename(example));
    if (process.env.UPDATE_SNAPSHOTS && !process.env.CI) writeFileSync(snapshot, toYamlDocuments(workloads));
    t.equal(toYamlDocuments(workloads), existsSync(snapshot) && readFileSync(snapshot, 'utf8'), 'no pod restarts');
    compared.push(basename(example));
  });
}

t.strictSame(readdirSync(SNAPSHOTS).sort(), compared.sort(), 'no example has lost its workloads');

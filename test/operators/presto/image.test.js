import t from 'tap';
import { checkAgainstImage, programsOf } from '#support/image-facts.js';
import { admit, sync } from '#support/offline.js';
import { containerOf, etc, presto, prestoCluster } from '#support/presto/index.js';

/** Those of prestodb/presto that a pod might use. Its user is root, and so is the owner of its data directory. */
const TOOLS = ['/bin/sh', '/opt/presto-server/bin/launcher', 'curl', 'grep', 'sleep'];

async function render(spec) {
  const { child } = await sync(presto, (await admit(presto, prestoCluster(spec))).object);
  const roles = ['coordinator', 'worker'].map((role) => child('Deployment', `p1-${role}`));
  return { roles, files: child('ConfigMap', 'p1-presto-configmap').data };
}

const both = (files) => ({ coordinatorConfig: etc(files), workerConfig: etc(files) });

for (const [label, spec, data = '/var/lib/presto/data'] of [
  ['by default', {}],
  ['with HTTPS only', both({ 'config.properties': 'http-server.http.enabled=false\nhttp-server.https.enabled=true' })],
  ['with another data directory', both({ 'node.properties': 'node.data-dir=/srv/presto/' }), '/srv/presto'],
]) {
  t.test(`the default image can run both roles ${label}`, async (t) => {
    const { roles, files } = await render(spec);
    for (const role of roles) checkAgainstImage(t, role.spec.template, { tools: TOOLS, writes: [data] }, files);
  });
}

t.test('the programs inside scripts are among those checked', async (t) => {
  const { roles, files } = await render({});
  t.strictSame(programsOf(containerOf(roles[1]), files).sort(), TOOLS);
});

t.test("Trino's pods use nothing that its newer images lack", async (t) => {
  const { roles, files } = await render({ layout: 'trino', spill: { sizeLimit: '1Gi' } });
  const tools = ['/bin/sh', '/usr/lib/trino/bin/launcher', 'curl', 'sleep'];
  const facts = { tools, writes: ['/data/trino', '/var/keelhook/spill'] };
  for (const role of roles) checkAgainstImage(t, role.spec.template, facts, files);
});

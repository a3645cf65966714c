import t from 'tap';
import { healthyCluster } from '#dist/model/controllers.js';
import { settle, step } from '#dist/model/settle.js';
import { originalPresto, originalPrestoChildren } from '#support/lab/originals.js';
import { NOW, stored } from '#support/offline.js';
import { containerOf, presto } from '#support/presto/index.js';

const ROLES = ['p1-coordinator', 'p1-worker'];
const JMX = { catalogConfig: { 'jmx.properties': 'connector.name=jmx' } };

const childOf = ({ children }, name) => children.find(({ metadata }) => metadata.name === name);
const mountsOf = (world, name) => containerOf(childOf(world, name)).volumeMounts.map(({ mountPath }) => mountPath);

/** The original operator's children, and a spec that it has ignored since. */
function inherited(edit) {
  const parent = stored(originalPresto());
  const children = JSON.parse(JSON.stringify(originalPrestoChildren(parent)));
  return { parent: { ...parent, spec: { ...parent.spec, ...edit } }, children, others: [] };
}

/** Also counts the pod templates that each role goes through. */
async function takeOver(start, operator = presto) {
  const templates = ROLES.map(() => new Set());
  const note = (world) => {
    ROLES.forEach((name, index) => templates[index].add(JSON.stringify(childOf(world, name).spec.template)));
    return world;
  };
  const world = await settle(operator, note(start), { react: (synced) => note(healthyCluster(synced)) });
  return { world, restarts: templates.map(({ size }) => size - 1) };
}

t.test('what the spec no longer has is gone, with one restart', async (t) => {
  const mirrored = { ...presto, site: { registryPrefix: 'mirror.example.com', pullSecrets: ['pull'] } };
  for (const [label, edit, operator] of [
    ['another catalog', JMX],
    ['no catalog', { catalogConfig: {} }],
    ['no file in etc', { coordinatorConfig: {}, workerConfig: {} }],
    ['another layout', { image: 'prestodb/presto:0.293' }],
    ['a registry prefix', JMX, mirrored],
  ]) {
    const start = inherited(edit);
    const { world, restarts } = await takeOver(start, operator);
    const fresh = await settle(presto, { ...start, children: [] });
    for (const name of ROLES) t.strictSame(mountsOf(world, name).sort(), mountsOf(fresh, name).sort(), label);
    for (const name of ['p1-catalog-configmap', 'p1-presto-configmap']) {
      t.strictSame(childOf(world, name).data ?? {}, childOf(fresh, name).data ?? {}, label);
    }
    t.strictSame(restarts, [1, 1], label);
  }
});

t.test("the coordinator loses the original's rolling update, which cannot stand beside Recreate", async (t) => {
  const start = inherited(JMX);
  childOf(start, ROLES[0]).spec.strategy = { type: 'RollingUpdate', rollingUpdate: { maxSurge: '25%' } };
  t.strictSame(childOf((await takeOver(start)).world, ROLES[0]).spec.strategy, { type: 'Recreate' });
});

t.test('what someone added by hand stays', async (t) => {
  const start = inherited(JMX);
  containerOf(childOf(start, ROLES[0])).volumeMounts.push({ name: 'keytab', mountPath: '/keytab' });
  const { world } = await takeOver(start);
  t.ok(mountsOf(world, ROLES[0]).includes('/keytab'), 'a volume of their own');

  containerOf(childOf(world, ROLES[0])).volumeMounts.push({ name: 'catalog', mountPath: '/later' });
  childOf(world, 'p1-catalog-configmap').data.later = 'text';
  t.strictSame((await step(presto, world, NOW)).writes, [], 'and anything after the adoption');
});

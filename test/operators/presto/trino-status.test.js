// Ready, from what the coordinator answers. The answers have the form of those of real servers.
import { once } from 'node:events';
import { createServer } from 'node:http';
import t from 'tap';
import { step } from '#dist/model/settle.js';
import { TRINO_PROTOCOL } from '#dist/operators/presto/live/coordinator.js';
import { NOW, sync } from '#support/offline.js';
import { conditionOf, presto } from '#support/presto/index.js';
import { childOf, created, PRESTODB } from '#support/presto/trino.js';

const [OLD, NEW] = ['trino_metadata_name_DiscoveryNodeManager', 'trino_node_name_CoordinatorNodeManager'];
const counting = (nodes, bean = NEW) => ({
  status: 200,
  body: `# TYPE ${bean}_ActiveNodeCount gauge\n${bean}_ActiveNodeCount ${nodes}.0\n# EOF\n`,
});
const ownerOf = ({ apiVersion, kind, metadata: { name, uid } }) => [{ apiVersion, kind, name, uid, controller: true }];

/** The model's pods have no address, and no ReplicaSet. */
function reachable(world, owner = childOf(world, 'Deployment', 'p1-coordinator')) {
  const metadata = { name: 'p1-coordinator-1', namespace: 'default', uid: 'set', ownerReferences: ownerOf(owner) };
  const set = { apiVersion: 'apps/v1', kind: 'ReplicaSet', metadata };
  const placed = (pod) => ({
    ...pod,
    metadata: { ...pod.metadata, ownerReferences: ownerOf(set) },
    status: { ...pod.status, podIP: pod.metadata.labels.app === 'presto-coordinator' ? '192.0.2.1' : '192.0.2.2' },
  });
  return { ...world, others: [set, ...world.others.map((other) => (other.kind === 'Pod' ? placed(other) : other))] };
}

async function ask(world, ...answers) {
  const calls = [];
  const trino = (endpoint) => async (_path, headers) => {
    const answer = answers[calls.push({ endpoint, token: headers['X-Trino-Internal-Bearer'] }) - 1];
    if (answer instanceof Error) throw answer;
    return answer;
  };
  const { status } = (await step(presto, world, NOW, { standIns: { trino } })).world.parent;
  return { calls, status, ready: conditionOf(status, 'Ready') };
}

const world = await created();

t.test('Ready counts the workers that the coordinator sees', async (t) => {
  for (const bean of [OLD, NEW]) {
    const { calls, status, ready } = await ask(reachable(world), counting(3, bean));
    t.match([ready, status.activeWorkers], [{ status: 'True', message: 'sees 2 of 2 workers as active' }, 2]);
    t.strictSame(
      calls.map(({ endpoint }) => endpoint),
      [{ scheme: 'http', port: 8080, host: '192.0.2.1' }],
    );
  }
  const { status, ready } = await ask(reachable(world), counting(2));
  t.match(status, { availableWorkers: 2, activeWorkers: 1 });
  t.match(ready, { status: 'False', reason: 'WorkersInactive', message: '1 of 2' });
});

t.test('without an answer, Ready is unknown and says why', async (t) => {
  const refused = Object.assign(new Error('connect'), { code: 'ECONNREFUSED' });
  for (const [answers, cause] of [
    [[refused], 'ECONNREFUSED'],
    [[{ status: 503, body: 'text of the server' }], 'it answered 503'],
    [[{ status: 200, body: '# EOF\n' }], 'its metrics have no count of active nodes'],
    [[{ status: 401 }, { status: 401 }], 'it refused the shared secret'],
  ]) {
    const { status, ready } = await ask(reachable(world), ...answers);
    t.match(ready, { status: 'Unknown', reason: 'CoordinatorNotAnswering', message: new RegExp(`: ${cause}$`) });
    t.equal(status.activeWorkers, undefined);
  }
});

t.test("a refused token is followed by the other release's", async (t) => {
  const { calls, ready } = await ask(reachable(world), { status: 401 }, counting(3));
  t.equal(ready.status, 'True');
  t.not(calls[0].token, calls[1].token);
});

t.test('a pod that only has the labels gets no token', async (t) => {
  const { calls, ready } = await ask(reachable(world, childOf(world, 'Deployment', 'p1-worker')), counting(3));
  t.strictSame(calls, []);
  t.match(ready, { status: 'Unknown', message: 'the pod has another owner' });
});

t.test('only Trino is asked, and asked again', async (t) => {
  const resyncOf = async ({ parent, children, others }) =>
    (await sync(presto, parent, { children, related: others })).resyncAfterSeconds;
  t.equal(await resyncOf(world), 5);
  const prestodb = await created({ image: PRESTODB });
  t.notOk(await resyncOf(prestodb));
  const { calls, ready } = await ask(reachable(prestodb));
  t.strictSame([calls, ready.status], [[], 'True']);
});

t.test('a coordinator that hangs, hangs up or floods fails the request', async (t) => {
  const answers = {
    '/whole': (response) => response.end('fine'),
    '/hang': (response) => response.write('half'),
    '/cut': (response) => response.write('half', () => response.destroy()),
    '/flood': (response) => response.end('x'.repeat(9 * 2 ** 20)),
  };
  const server = createServer(({ url }, response) => answers[url](response)).listen(0, '127.0.0.1');
  await once(server, 'listening');
  t.teardown(() => void server.close());
  const endpoint = { scheme: 'http', host: '127.0.0.1', port: server.address().port };
  const get = (path, milliseconds = 30_000) =>
    TRINO_PROTOCOL.open(endpoint, AbortSignal.timeout(milliseconds), (send) => send(path, {}));
  t.strictSame(await get('/whole'), { status: 200, body: 'fine' });
  await t.rejects(get('/hang', 200), { code: /ECONNRESET|ABORT_ERR/ });
  await t.rejects(get('/cut'), { code: 'ECONNRESET' });
  await t.rejects(get('/flood'), { message: 'too large' });
});

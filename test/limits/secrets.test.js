import t from 'tap';
import { toJson } from '#dist/kit/base/exact-json.js';
import { hazelcast } from '#support/hazelcast/index.js';
import { basesOf, operators } from '#support/inputs/fields.js';
import { reviewOf, stored } from '#support/offline.js';
import { alpha, beta } from '#support/pravega/index.js';
import { prestoCluster } from '#support/presto/index.js';
import { eventually } from '#support/processes.js';
import { redisCluster } from '#support/redis/index.js';
import { amongBadPeers, needsLinux } from '#support/service/bad-peers.js';
import { TOKEN } from '#support/service/capped-service.js';
import { secret } from '#support/widget.js';

const MARKER = 'Zq7-marker-password';
const API_TOKEN = 'Zq7-api-token';
const SPELLINGS = [MARKER, btoa(MARKER).slice(0, 20), Buffer.from(MARKER).toString('hex'), API_TOKEN, TOKEN];
/** Sound, and then broken in the ways that make a rule speak. */
const VALUES = [MARKER, `${MARKER} '$(a)\n\0`, { a: MARKER }, [MARKER]];

const variable = (value) => [{ name: 'PASSWORD', value }];
const PLACES = [
  (value) => prestoCluster({ env: variable(value) }),
  (value) =>
    prestoCluster({ catalogConfig: { 'db.properties': `connector.name=mysql\nconnection-password=${value}` } }),
  (value) => prestoCluster({ catalogConfig: { 'db.properties': `connection-password=\${${value}` } }),
  (value) => prestoCluster({ coresite: { 'core-site.xml': value } }),
  (value) =>
    prestoCluster({
      workerConfig: {
        etcConfig: { 'config.properties': `discovery.uri=http://u:${value}@a`, 'jvm.config': `-Dp=${value}` },
      },
    }),
  (value) => redisCluster({ sentinel: { password: value } }),
  (value) => redisCluster({ sentinel: { password: value }, passwordSecret: { name: 'auth', key: 'password' } }),
  (value) => hazelcast({ env: variable(value), properties: { password: value }, jvm: { args: [value] } }),
  (value) => hazelcast({ clusterName: value }),
  (value) => alpha({ bookkeeper: { options: { password: value }, bookkeeperJVMOptions: { extraOpts: [value] } } }),
  (value) =>
    beta({
      authentication: { enabled: true },
      version: '0.11.0',
      pravega: {
        options: { 'controller.auth.tokenSigningKey': value, 'autoScale.tokenSigningKey': `other ${MARKER}` },
        segmentStoreJVMOptions: [value],
        controllerEnvVars: variable(value),
        longtermStorage: { ecs: { configUri: `http://ecs?secretKey=${value}`, bucket: 'b', credentials: 'keys' } },
      },
    }),
  // A kind without a field for a password can still be handed one.
  ...operators.map((operator) => (value) => {
    const [base] = basesOf(operator);
    const annotations = { 'kubectl.kubernetes.io/last-applied-configuration': toJson(value) };
    return { ...base, metadata: { ...base.metadata, annotations }, spec: { ...base.spec, password: value } };
  }),
];

t.test('a password is in no log, status, Event, metric or error', needsLinux, async (t) => {
  const peers = await amongBadPeers(t, { echo: true, refusal: MARKER, apiToken: API_TOKEN });
  const { service, api, redis, callFor, calls } = peers;
  const shown = [];
  let [count, inChildren] = [0, 0];
  const post = async (path, body) => {
    const answer = await service.post(path, body);
    // Children and patches are where a password is meant to go.
    const { children, attachments, response: { patch, ...response } = {}, ...rest } = answer.json();
    if (toJson([children, attachments, patch]).includes(MARKER)) inChildren++;
    shown.push(toJson({ path, ...rest, response }));
    count++;
    return answer;
  };

  for (const place of PLACES) {
    for (const value of VALUES) {
      const [object, old] = [place(value), stored(place(`${MARKER}-before`))];
      for (const path of ['/mutate', '/validate']) await post(path, reviewOf(object));
      await post('/validate', reviewOf(object, { old }));
      await post(...callFor({ ...object, status: { availableWorkers: 1 } }));
      await post(...callFor(stored(object, { deletionTimestamp: '2026-01-01T00:00:00Z' }), { hook: 'finalize' }));
    }
    const [path, body] = callFor(place(MARKER));
    const unquoted = (whole) => toJson(whole).replace(MARKER, `"${MARKER}`);
    await post('/mutate', unquoted(reviewOf(place(MARKER))));
    await post(path, unquoted(body));
    await post(path, toJson(place(MARKER)));
    await post(path, `password: "${MARKER}\\q\n  ${MARKER}: [`);
  }

  const auth = secret('auth', { password: MARKER });
  const userConfig = {
    ...stored({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'demo-redis' } }),
    data: { 'config-file': `requirepass ${MARKER}` },
  };
  for (const call of [
    () => calls.redis({ sentinel: { password: MARKER } }),
    () => calls.redis({ passwordSecret: { name: 'auth', key: 'password' } }, [auth]),
    () => calls.redis({}, [userConfig]),
  ]) {
    t.match((await post(...call())).text, 'AUTH was answered with ERR', 'the server echoed the password');
  }
  await post(...(await calls.hazelcast({ clusterName: MARKER })));
  await post(...(await calls.topic({ clusterName: MARKER })));
  await post(
    ...callFor(prestoCluster({ catalogSecrets: ['auth'], envFrom: [{ secretRef: { name: 'auth' } }] }), {
      related: [auth],
    }),
  );

  await eventually('every call to be logged', () => service.stderr.split('"msg":"call"').length > count);
  t.ok(inChildren > 0 && redis.accepted >= 3 && api.events.length > 0, 'the password and some Events went out');
  t.match(service.stderr, 'the API server answered 422', 'the API server echoed the password');
  const places = {
    answers: shown,
    log: service.stderr.split('\n'),
    output: [service.stdout],
    events: api.events,
    metrics: [await service.metrics()],
  };
  for (const [name, texts] of Object.entries(places)) {
    t.strictSame(texts.filter((text) => SPELLINGS.some((spelling) => text.includes(spelling))).slice(0, 5), [], name);
  }
});

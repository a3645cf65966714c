// What a kind of the user's own can ask of the kit, through the public API.
import t from 'tap';
import {
  configMaps,
  connect,
  createObject,
  field,
  KeelhookError,
  secrets,
  services,
  withSettings,
} from '#dist/index.js';
import { defineCheckedOperator } from '#dist/kit/contract/definition-check.js';
import { controller } from '#dist/manifests/controller.js';
import { grantsFor, nameOf } from '#dist/manifests/permissions.js';
import { healthyCluster, settle } from '#dist/testing/index.js';
import { stored, sync } from '#support/offline.js';
import { configMap, defineWidget, recordingCluster, secret, widget } from '#support/widget.js';

const WORLD = { parent: stored(widget()), children: [], others: [secret('s')] };
const grantsOf = (operator) => grantsFor([operator]).map((grant) => `${grant.verb} ${nameOf(grant)}`);

const ECHO = { name: 'echo', open: (host, _signal, use) => use(`really ${host}`) };
const noting = (observe) =>
  defineWidget({ observe, plan: ({ observed = 'nothing' }) => ({ children: [], status: { note: observed } }) });
const asking = noting(async (_input, live) => {
  const { metadata } = await live.get(secrets, 's');
  return connect(live, ECHO, metadata.name, async (session) => session);
});

t.test('a test can supply what is observed, or answer in place of a program', async (t) => {
  const noteWith = async (options) => (await settle(asking, WORLD, options)).parent.status.note;
  t.equal(await noteWith({}), 'nothing');
  t.equal(await noteWith({ observed: ({ others }) => `${others.length} other` }), '1 other');
  t.equal(await noteWith({ standIns: { echo: (host) => `as if ${host}` } }), 'as if s');
  t.equal(await noteWith({ standIns: {} }), 'nothing', 'a protocol without a stand-in is not dialled');
  const cluster = recordingCluster([stored(widget()), secret('s')]);
  t.equal((await sync(asking, widget(), { cluster })).status.note, 'really s', 'the service does dial');
});

t.test('a bug in observe fails settle, and a failure of the program does not', async (t) => {
  const failingWith = (error) =>
    settle(
      noting(() => Promise.reject(error)),
      WORLD,
      { standIns: {} },
    );
  await t.rejects(failingWith(new TypeError('a slip')), { message: 'a slip' });
  const refused = Object.assign(new Error('refused'), { code: 'ECONNREFUSED' });
  for (const error of [refused, new TypeError('fetch failed', { cause: refused }), new KeelhookError('NotFound', 'no')])
    t.equal((await failingWith(error)).parent.status.note, 'nothing', error.message);
});

const creating = (metadata, verbs = ['create']) =>
  defineWidget({
    permissions: [{ resource: secrets, verbs }],
    plan: () => ({ children: [], status: {}, effects: [createObject(secrets, { metadata, data: { a: 'Yg==' } })] }),
  });

t.test("an effect creates an object once, in the parent's namespace", async (t) => {
  const operator = creating({ name: 'made' });
  const cluster = recordingCluster([stored(widget())]);
  await sync(operator, widget(), { cluster });
  t.strictSame(
    cluster.writes().map(({ verb, namespace, body }) => [verb, namespace, body]),
    [
      [
        'create',
        'default',
        { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'made', namespace: 'default' }, data: { a: 'Yg==' } },
      ],
    ],
  );
  const outcomeOn = async (create) =>
    (await sync(operator, widget(), { cluster: recordingCluster([stored(widget())], { create }) })).effects[0].outcome;
  t.strictSame([await outcomeOn(409), await outcomeOn(403)], ['done', 'failed']);
  t.ok(grantsOf(operator).includes('create secrets'));
  const { others } = await settle(operator, WORLD, { react: healthyCluster });
  t.strictSame(
    others.map(({ metadata }) => metadata.name),
    ['s', 'made'],
  );

  await t.rejects(sync(creating({ name: 'made' }, ['get']), widget()), /not among the declared permissions/);
  await t.rejects(sync(creating({ name: 'made', namespace: 'other' }), widget()), /outside the parent's namespace/);
  await t.rejects(sync(creating({ name: '../made' }), widget()), /has an invalid name/);
});

t.test("a kind's own effect may still be called create", async (t) => {
  const operator = defineWidget({
    plan: () => ({ children: [], status: {}, effects: [{ type: 'create' }] }),
    perform: async () => 'ours',
  });
  const { effects } = await sync(operator, widget(), { cluster: recordingCluster([stored(widget())]) });
  t.has(effects, [{ outcome: 'done', value: 'ours' }]);
});

t.test('a child kind can exist only under a setting', async (t) => {
  const off = defineWidget({
    settings: {
      schema: field.block('Settings.', { exposed: field.boolean('A choice.') }),
      defaults: { exposed: false },
    },
    installation: ({ exposed }) => (exposed ? { children: [services] } : {}),
    plan: () => ({ children: [{ ...configMap('w'), kind: 'Service', data: undefined }], status: {} }),
  });
  const on = withSettings(off, { exposed: true });
  const watched = (operator) =>
    controller(operator, { namespace: 'keelhook' }).spec.childResources.map(({ resource }) => resource);
  t.strictSame([watched(off), watched(on)], [['configmaps'], ['configmaps', 'services']]);
  t.equal((await sync(on, widget())).children.length, 1);
  await t.rejects(sync(off, widget()), /not of a declared child kind/);
});

t.test('rules for lookups bring their permissions', async (t) => {
  const lookups = [{ resource: configMaps, names: ({ spec }) => [spec.target] }];
  const operator = defineWidget({ lookups, permissions: undefined });
  t.strictSame(grantsOf(operator), ['get widgets.example.com', 'create events', 'get configmaps']);
  t.strictSame(operator.definition.lookups(widget({ target: 'a' }), 'CREATE'), [{ resource: configMaps, name: 'a' }]);
  const malformationWith = (rules) =>
    defineCheckedOperator({ ...defineWidget().definition, lookups: rules }).malformation;
  t.equal(malformationWith(lookups), undefined);
  t.match(
    malformationWith([{ resource: 'configmaps', name: 'a' }]),
    /lookups\[0\]\.resource: must .*lookups\[0\]\.names: must be a function/,
  );
});

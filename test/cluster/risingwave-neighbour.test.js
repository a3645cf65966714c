// Beside RisingWave's operator, whose writes the test makes, and beside other people's webhooks.
import t from 'tap';
import { DRIVER } from '#support/drivers/index.js';
import { lacksControlPlane } from '#support/lab/index.js';
import { eventually, freePorts } from '#support/processes.js';
import { CRD_SOURCE, labOptions, lockEntry, policyOf, risingWave } from '#support/risingwave/index.js';
import { refusalOf, startViewLab } from '#support/risingwave/lab.js';

await t.test(
  `a view's troubles under ${DRIVER}, with ${CRD_SOURCE}`,
  { skip: await lacksControlPlane() },
  async (t) => {
    const steps = await startViewLab(t, labOptions());
    const { lab, api, createTarget, createView, serviceWrites, untilCounts, untilEvent, untilGone, untilLocked } =
      steps;

    /** As RisingWave's operator scales: the lock first, then all of its counts. */
    const scaleAsOperator = async (target, view, locked, counts = locked) => {
      const { uid, generation } = (await api.reread(view)).metadata;
      await api.patch(target, { status: { scaleViews: [lockEntry('view', locked, { uid, generation })] } }, '/status');
      const nodeGroups = Object.entries(counts).map(([name, replicas]) => ({ name, replicas }));
      return refusalOf(api.patch(target, { spec: { components: { frontend: { nodeGroups } } } }));
    };

    await t.test('shortfalls are reported when the operator has made every write', async (t) => {
      const target = await createTarget({ frontend: { a: 1, gone: 1 } });
      const view = await createView(target, { scalePolicy: policyOf('a', 'gone') });
      await api.patch(target, { spec: { components: { frontend: { nodeGroups: [{ name: 'a', replicas: 1 }] } } } });
      // Keelhook's webhook would deny these caps; a view that is older than it can have them.
      const webhooks = JSON.parse(
        await lab.mustKubectl(['get', 'validatingwebhookconfigurations', '-o', 'json']),
      ).items;
      for (const configuration of webhooks) await api.delete(configuration);
      const scalePolicy = ['a', 'gone'].map((group) => ({ group, maxReplicas: 2 }));
      await eventually('the caps', () => api.patch(view, { spec: { replicas: 9, scalePolicy } }));
      for (const { metadata, ...rest } of webhooks) await api.create({ ...rest, metadata: { name: metadata.name } });
      t.equal(await scaleAsOperator(target, view, { a: 2, gone: 2 }, { a: 2 }), undefined);

      await lab.startDriver();
      t.match(await untilEvent(view, 'CapsExceeded'), { message: 'room for 4 of 9' });
      t.match(await untilEvent(view, 'GroupMissing'), { message: '"gone"' });
      const { writes, syncs } = await lab.writesWhileSettled(view, 2);
      t.strictSame([writes, syncs > 0], [[], true], 'and then it rests');
      t.notMatch(serviceWrites(target).join(), 'risingwaves');
    });

    await t.test('a view that is created again takes its groups back', async (t) => {
      const target = await createTarget({ frontend: { a: 2 } });
      const first = await untilLocked(await createView(target));
      await api.delete(first, { propagationPolicy: 'Orphan' });
      await eventually('the view to go', async () => !(await api.reread(first)), { seconds: 90 });
      const second = await untilLocked(await createView(target));
      await api.patch(second, { spec: { replicas: 3 } }, '/scale');
      t.match((await untilCounts(target, { a: 3 })).status.scaleViews, [{ uid: second.metadata.uid }]);
      await api.delete(second);
      await untilGone(second);
    });

    await t.test("a write that fails with a 500 is reported with the API server's cause", async (t) => {
      const target = await createTarget();
      const [closedPort] = await freePorts(1);
      const [group] = target.apiVersion.split('/');
      const broken = await api.create({
        apiVersion: 'admissionregistration.k8s.io/v1',
        kind: 'ValidatingWebhookConfiguration',
        metadata: { name: 'down' },
        webhooks: [
          {
            name: 'down.example.com',
            clientConfig: { url: `https://127.0.0.1:${closedPort}` },
            rules: [
              { apiGroups: [group], apiVersions: ['*'], operations: ['UPDATE'], resources: ['risingwaves/status'] },
            ],
            ...{ sideEffects: 'None', admissionReviewVersions: ['v1'] },
          },
        ],
      });
      await eventually('the webhook', () => refusalOf(api.patch(target, { status: {} }, '/status?dryRun=All')));
      const view = await createView(target);
      t.match(await untilEvent(view, 'EffectFailed'), {
        message: /500: .*webhook "down.example.com".*connection refused/,
      });
      await api.delete(broken);
      await untilLocked(view);
    });

    await t.test('the operator scales while Keelhook is down', async (t) => {
      const target = await createTarget({ frontend: { a: 1, b: 1 } });
      const view = await untilLocked(await createView(target));
      await lab.service.stop();
      await api.patch(view, { spec: { replicas: 5 } }, '/scale');
      t.equal(await scaleAsOperator(target, view, { a: 3, b: 2 }), undefined);
      t.match(await steps.setCount(target, 0, 1), { status: 500 }, 'and no other writer gets past the lock');

      // The API server limits what a match condition may cost.
      const counts = (count) => Object.fromEntries(Array.from({ length: 50 }, (_none, at) => [`group-${at}`, count]));
      const components = ['frontend', 'compute', 'compactor', 'meta'];
      const everyGroupAt = (count) => Object.fromEntries(components.map((name) => [name, counts(count)]));
      const large = await createTarget(everyGroupAt(1));
      const scaleViews = components.map((component) => lockEntry(component, counts(2), { component }));
      await api.patch(large, { status: { scaleViews } }, '/status');
      t.equal(
        await refusalOf(api.patch(large, { spec: risingWave(everyGroupAt(2)).spec })),
        undefined,
        '200 locked groups',
      );
    });
  },
);

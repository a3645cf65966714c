// The test plays the vendor's operator: it owns the CRDs, the Hazelcast's status, the StatefulSet and the Secret.
import t from 'tap';
import { customResourceDefinition } from '#dist/manifests/crd.js';
import { createAuthority, issueServingCertificate } from '#dist/pki/certificates.js';
import { DRIVER } from '#support/drivers/index.js';
import { fakeMember } from '#support/hazelcast/fake.js';
import {
  APPLIED,
  hazelcast,
  hazelcastKinds,
  operatorOf,
  structure,
  VENDOR_FINALIZER,
} from '#support/hazelcast/index.js';
import { runningWorld } from '#support/hazelcast/world.js';
import { lacksControlPlane, startLab } from '#support/lab/index.js';
import { markReady, podsWith } from '#support/lab/pods.js';
import { stored } from '#support/offline.js';
import { eventually } from '#support/processes.js';

await t.test(`vendor mode, under ${DRIVER}`, { skip: await lacksControlPlane() }, async (t) => {
  const now = new Date();
  const { certificate, key } = await issueServingCertificate(await createAuthority(now), ['member.test'], 1, now);
  const member = await fakeMember(t, { tls: { cert: certificate, key } });
  const kinds = ['ReplicatedMap', 'MultiMap', 'Queue', 'Topic'];
  const lab = await startLab(
    t,
    kinds.map((kind) => operatorOf(kind, { mode: 'vendor' })),
    {
      settings: ['hazelcast.mode=vendor', `hazelcast.clientPort=${member.port}`],
      foreignCrds: hazelcastKinds
        .map((operator) => JSON.stringify(customResourceDefinition(operator)))
        .map((json) => `---\n${json}`)
        .join('\n'),
    },
  );
  const { api } = lab;
  await lab.startDriver();
  const namespace = await lab.createNamespace();

  const spec = { tls: { secretName: 'tls' } };
  const parent = await api.create(hazelcast(spec, { namespace }));
  const manifest = structure('ReplicatedMap', {}, { namespace, finalizers: [VENDOR_FINALIZER] });
  const world = await runningWorld(['127.0.0.1'], {
    structures: [stored({ ...structure('ReplicatedMap'), status: { state: 'Success' } })],
  });
  const owner = {
    apiVersion: parent.apiVersion,
    kind: parent.kind,
    name: 'hz',
    uid: parent.metadata.uid,
    controller: true,
  };
  await api.create({ ...world.statefulSet, metadata: { namespace, name: 'hz', ownerReferences: [owner] } });
  await lab.createSecret(namespace, 'tls', { 'tls.crt': certificate, 'tls.key': key });
  const secret = await lab.createSecret(namespace, 'hz', { 'hazelcast.yaml': 'hazelcast: {}' });
  const pod = await eventually('the pod', async () => (await podsWith(lab, namespace, {}))[0]);
  await api.patch(pod, { status: { podIP: '127.0.0.1', podIPs: [{ ip: '127.0.0.1' }] } }, '/status');
  await markReady(lab, namespace);
  const running = await api.patch(parent, { status: { phase: 'Running' } }, '/status');

  const map = await api.create(manifest);
  await lab.until(map, 'Persisting', ({ status }) => status?.state === 'Persisting');
  t.strictSame([...new Set(member.requests)], [0x1b0600], 'it is sent over TLS');
  t.strictSame((await lab.writesWhileSettled(map, 2)).writes, [], 'and then waits for the vendor to write the Secret');

  await api.patch(secret, { data: world.secret.data });
  t.strictSame((await lab.until(map, 'the annotation', ({ metadata }) => metadata.annotations?.[APPLIED])).status, {
    state: 'Success',
  });
  await t.rejects(api.patch(map, { spec: { asyncFillup: false } }), { status: 422 });

  await api.delete(map);
  const { metadata } = await lab.until(map, 'our finalizer to go', (live) => live.metadata.finalizers.length === 1);
  t.strictSame(metadata.finalizers, [VENDOR_FINALIZER]);
  t.strictSame(await api.reread(parent), running, 'the Hazelcast was never touched');
  t.strictSame(running.spec, spec, 'nor defaulted');
});

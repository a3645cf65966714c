// The previews' list of what cannot be updated, against the API server's own verdict on each edit.
import t from 'tap';
import { immutableField } from '#dist/model/immutable.js';
import { mergePatch } from '#dist/model/kubectl-apply.js';
import { lacksControlPlane, startEmptyLab } from '#support/lab/index.js';

const container = { name: 'main', image: 'main' };
const pod = {
  automountServiceAccountToken: false,
  containers: [container],
  tolerations: [{ key: 'a', operator: 'Exists' }],
};
const template = (app) => ({ metadata: { labels: { app } }, spec: pod });
const selecting = (app) => ({ selector: { matchLabels: { app } }, template: template(app) });
const inPod = (spec) => ({ spec: { template: { spec } } });
const job = { template: { spec: { ...pod, restartPolicy: 'Never' } } };
const storage = (size) => ({ resources: { requests: { storage: size } } });
const claim = { accessModes: ['ReadWriteOnce'], ...storage('2Gi') };
const roleRef = (name) => ({ roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name } });
const ports = [{ port: 80 }];
const newImage = { containers: [{ ...container, image: 'new' }] };
const workloadEdits = [{ spec: selecting('b') }, inPod(newImage), { spec: { minReadySeconds: 5 } }];
const specs = (...changes) => changes.map((spec) => ({ spec }));

/** An object, and edits of it as merge patches. */
const CASES = [
  ['v1 ConfigMap', { data: { a: 'a' } }, [{ data: { a: 'b' } }, { immutable: true }]],
  ['v1 ConfigMap', { data: { a: 'a' }, immutable: true }, [{ data: { a: 'b' } }, { immutable: false }]],
  ['v1 Secret', { data: { a: 'AAAA' } }, [{ data: { a: 'BBBB' } }, { type: 'Opaque' }, { type: 'example.com/other' }]],
  ['v1 Secret', { data: { a: 'AAAA' }, immutable: true }, [{ data: { a: 'BBBB' } }]],
  ['v1 Service', { spec: { ports } }, specs({ clusterIP: 'None' }, { type: 'NodePort' }, { ports: [{ port: 81 }] })],
  ['v1 Service', { spec: { ports, clusterIP: 'None' } }, specs({ clusterIP: null })],
  ['v1 Service', { spec: { ports, type: 'LoadBalancer' } }, specs({ loadBalancerClass: 'example.com/a' })],
  [
    'v1 Pod',
    { spec: pod },
    specs(
      newImage,
      { containers: [{ ...container, args: ['a'] }] },
      { initContainers: [{ ...container, name: 'init' }] },
      { activeDeadlineSeconds: 9 },
      { restartPolicy: 'Always' },
      { restartPolicy: 'Never' },
      { nodeSelector: { a: 'b' } },
      { tolerations: [] },
    ),
  ],
  [
    'v1 PersistentVolumeClaim',
    { spec: claim },
    specs(
      { accessModes: ['ReadWriteMany'] },
      { storageClassName: 'a' },
      storage('1Gi'),
      { volumeMode: 'Filesystem' },
      { volumeMode: 'Block' },
    ),
  ],
  ['v1 PersistentVolumeClaim', { spec: { ...claim, storageClassName: 'a' } }, specs({ storageClassName: 'b' })],
  [
    'v1 PersistentVolume',
    { spec: { accessModes: claim.accessModes, capacity: { storage: '1Gi' }, hostPath: { path: '/a' } } },
    specs(
      { hostPath: { path: '/b' } },
      { capacity: { storage: '2Gi' } },
      { persistentVolumeReclaimPolicy: 'Delete' },
      { volumeMode: 'Filesystem' },
    ),
  ],
  ['v1 ResourceQuota', { spec: { hard: { pods: '99' } } }, specs({ scopes: ['BestEffort'] }, { hard: { pods: '98' } })],
  ...['Deployment', 'ReplicaSet', 'DaemonSet'].map((kind) => [
    `apps/v1 ${kind}`,
    { spec: selecting('a') },
    workloadEdits,
  ]),
  [
    'apps/v1 StatefulSet',
    { spec: { ...selecting('a'), serviceName: 'a' } },
    [
      ...workloadEdits,
      ...specs(
        { serviceName: 'b' },
        { replicas: 2 },
        { podManagementPolicy: 'OrderedReady' },
        { podManagementPolicy: 'Parallel' },
        { volumeClaimTemplates: [{ metadata: { name: 'a' }, spec: claim }] },
      ),
    ],
  ],
  [
    'batch/v1 Job',
    { spec: job },
    [
      inPod(newImage),
      inPod({ nodeSelector: { a: 'b' } }),
      ...specs(
        { completions: 2 },
        { completions: 1 },
        { parallelism: 2 },
        { backoffLimit: 1 },
        { completionMode: 'Indexed', completions: 1 },
        { suspend: true },
      ),
    ],
  ],
  ['batch/v1 Job', { spec: { ...job, suspend: true } }, [inPod(newImage), inPod({ nodeSelector: { a: 'b' } })]],
  [
    'batch/v1 Job',
    { spec: { ...job, completionMode: 'Indexed', completions: 1, parallelism: 1 } },
    specs({ completions: 2 }, { completions: 2, parallelism: 2 }),
  ],
  ['discovery.k8s.io/v1 EndpointSlice', { addressType: 'IPv4', endpoints: [] }, [{ addressType: 'IPv6' }]],
  [
    'networking.k8s.io/v1 IngressClass',
    { spec: { controller: 'example.com/a' } },
    specs({ controller: 'example.com/b' }),
  ],
  ['node.k8s.io/v1 RuntimeClass', { handler: 'a' }, [{ handler: 'b' }]],
  ...['RoleBinding', 'ClusterRoleBinding'].map((kind) => [
    `rbac.authorization.k8s.io/v1 ${kind}`,
    roleRef('a'),
    [roleRef('b'), { subjects: [{ kind: 'User', name: 'a' }] }],
  ]),
  [
    'scheduling.k8s.io/v1 PriorityClass',
    { value: 1 },
    [{ value: 2 }, { preemptionPolicy: 'Never' }, { description: 'a' }],
  ],
  [
    'storage.k8s.io/v1 StorageClass',
    { provisioner: 'example.com/a' },
    [
      { provisioner: 'example.com/b' },
      { parameters: { a: 'b' } },
      { reclaimPolicy: 'Delete' },
      { reclaimPolicy: 'Retain' },
      { volumeBindingMode: 'WaitForFirstConsumer' },
      { allowVolumeExpansion: true },
    ],
  ],
];

await t.test('what the API server will not update', { skip: await lacksControlPlane() }, async (t) => {
  const lab = await startEmptyLab(t);
  const namespace = await lab.createNamespace();
  for (const [index, [type, content, edits]] of CASES.entries()) {
    const [apiVersion, kind] = type.split(' ');
    const object = { apiVersion, kind, metadata: { name: `case-${index}`, namespace }, ...content };
    await lab.api.create(object);
    for (const edit of edits) {
      const refusal = await lab.api.patch(object, edit, '?dryRun=All').then(
        () => undefined,
        (error) => error,
      );
      if (refusal !== undefined && refusal.status !== 422) throw refusal;
      const field = immutableField(object, mergePatch(object, edit));
      t.equal(field !== undefined, refusal !== undefined, `${kind} ${JSON.stringify(edit)}`, {
        field,
        refusal: refusal?.message,
      });
    }
  }
});

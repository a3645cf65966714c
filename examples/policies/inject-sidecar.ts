// Gives a log shipper to each new pod that asks for one, with the label example.com/ship-logs: "true".
import { definePolicy, pods, restrictedContainer } from 'keelhook';

const SIDECAR = 'log-shipper';
const LOGS = { name: 'shipped-logs', mountPath: '/var/log/app' };

export default definePolicy({
  name: 'inject-sidecar',
  match: {
    resources: [pods],
    // A pod's containers cannot be added to later.
    operations: ['CREATE'],
    objectSelector: { matchLabels: { 'example.com/ship-logs': 'true' } },
  },

  // Each step first looks for its own result: a pod may be a copy of one that has the sidecar already.
  mutate({ spec }) {
    if (spec === undefined) return;

    spec.volumes ??= [];
    if (!spec.volumes.some(({ name }) => name === LOGS.name)) spec.volumes.push({ name: LOGS.name, emptyDir: {} });

    for (const container of spec.containers) {
      container.volumeMounts ??= [];
      if (!container.volumeMounts.some(({ mountPath }) => mountPath === LOGS.mountPath)) {
        container.volumeMounts.push(LOGS);
      }
    }

    spec.initContainers ??= [];
    if ([...spec.initContainers, ...spec.containers].some(({ name }) => name === SIDECAR)) return;
    // An init container that always restarts is a sidecar: it starts first, and does not keep a Job from ending.
    spec.initContainers.unshift({
      name: SIDECAR,
      image: 'cr.fluentbit.io/fluent/fluent-bit:3.2.10',
      restartPolicy: 'Always',
      args: ['-i', 'tail', '-p', `path=${LOGS.mountPath}/*.log`, '-o', 'stdout'],
      volumeMounts: [{ ...LOGS, readOnly: true }],
      securityContext: { ...restrictedContainer(), runAsNonRoot: true, runAsUser: 65532 },
    });
  },
});

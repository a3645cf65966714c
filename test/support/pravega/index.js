import { pravega } from '#dist/operators/pravega/index.js';

export { pravega };
export { conditionOf, containerOf } from '../presto/index.js';

const manifest =
  (version) =>
  (spec = {}, metadata = {}) => ({
    apiVersion: `pravega.pravega.io/${version}`,
    kind: 'PravegaCluster',
    metadata: { name: 'example', ...metadata },
    spec,
  });

export const alpha = manifest('v1alpha1');
export const beta = manifest('v1beta1');

export const versionOfTemplate = (workload) => workload?.spec.template.metadata.annotations['pravega.version'];

/** What a kubelet reports for a pod that is ready, or whose main container waits for `reason`. */
export function podStatus({ metadata }, reason) {
  const state = reason ? { waiting: { reason } } : { running: {} };
  const container = {
    name: metadata.labels.component,
    image: 'any',
    imageID: '',
    restartCount: 0,
    ready: !reason,
    state,
  };
  return {
    phase: reason ? 'Pending' : 'Running',
    conditions: [{ type: 'Ready', status: reason ? 'False' : 'True', lastTransitionTime: '2020-01-01T00:00:00Z' }],
    containerStatuses: [container],
  };
}

/** A Job's container as a command for this machine: `[program, args, { env }]`. `env` adds to the Job's own. */
export function commandOf(job, env) {
  const [{ command, env: own }] = job.spec.template.spec.containers;
  const variables = Object.fromEntries(own.map(({ name, value = '' }) => [name, value]));
  return [command[0], command.slice(1), { env: { ...variables, ...env } }];
}

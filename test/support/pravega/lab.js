// Stands in for the kubelet that the lab lacks, and waits on a PravegaCluster.
import { ignore } from '../lab/api.js';
import { podsWith } from '../lab/pods.js';
import { eventually } from '../processes.js';
import { conditionOf, podStatus } from './index.js';

export const STATEFUL_SET = { apiVersion: 'apps/v1', kind: 'StatefulSet' };
export const DEPLOYMENT = { apiVersion: 'apps/v1', kind: 'Deployment' };
export const CLAIM = { apiVersion: 'v1', kind: 'PersistentVolumeClaim' };
export const JOB = { apiVersion: 'batch/v1', kind: 'Job' };

/** Creates the manifest in a namespace of its own. */
export async function createCluster(lab, manifest, labels) {
  const namespace = await lab.createNamespace(labels);
  return new LabCluster(lab, await lab.api.create({ ...manifest, metadata: { ...manifest.metadata, namespace } }));
}

export class LabCluster {
  /** Why a pod's main container waits; nothing for a pod that starts. */
  waitingReason = () => undefined;

  constructor(lab, parent) {
    Object.assign(this, { lab, parent, api: lab.api, namespace: parent.metadata.namespace });
  }

  get = (type, name) => this.api.get(type, this.namespace, name);
  list = (type) => this.api.list(type, this.namespace);
  names = async (type) => (await this.list(type)).map(({ metadata }) => metadata.name).sort();
  edit = (spec) => this.api.patch(this.parent, { spec });
  pods = (labels) => podsWith(this.lab, this.namespace, labels);

  async events(reason) {
    return (await this.list({ apiVersion: 'v1', kind: 'Event' })).filter((event) => event.reason === reason);
  }

  async startPods(labels = {}) {
    for (const pod of await this.pods({ app: 'pravega-cluster', ...labels })) {
      if (pod.status.containerStatuses || pod.metadata.labels['job-name']) continue;
      await this.#report(pod, podStatus(pod, this.waitingReason(pod)));
    }
  }

  /** The uid keeps the report off a newer pod of the same name. */
  #report(pod, status) {
    return this.api.patch(pod, { metadata: { uid: pod.metadata.uid }, status }, '/status').catch(ignore(404, 409, 422));
  }

  /** Lets pods start until the status is about the latest spec and passes `test`. Returns that status. */
  async runUntil(what, test, labels) {
    let status;
    const probe = async () => {
      await this.startPods(labels);
      const live = await this.api.reread(this.parent);
      status = live.status;
      return status?.observedGeneration === live.metadata.generation && (await test(status)) && status;
    };
    return eventually(what, probe).catch((error) => {
      throw new Error(`${error.message}; the last status was ${JSON.stringify(status)}`);
    });
  }

  untilReady() {
    return this.runUntil('Ready', (status) => conditionOf(status, 'Ready').status === 'True');
  }

  untilError(reason) {
    return this.runUntil(reason, (status) => conditionOf(status, 'Error').reason === reason);
  }

  /** The next pod of such a Job that has not run yet, with its Job. */
  nextJobPod(component) {
    return eventually(`a ${component} pod`, async () => {
      const pod = (await this.pods({ component })).find(({ status }) => status.phase === 'Pending');
      const job = pod && (await this.get(JOB, pod.metadata.labels['job-name']));
      return job && { pod, job };
    });
  }

  endPod(pod, exitCode) {
    const [container] = podStatus(pod, 'ended').containerStatuses;
    const containerStatuses = [{ ...container, state: { terminated: { exitCode } } }];
    return this.#report(pod, { phase: exitCode === 0 ? 'Succeeded' : 'Failed', containerStatuses });
  }

  untilGone() {
    return eventually('the cluster to go', async () => !(await this.api.reread(this.parent)), { seconds: 90 });
  }
}

const TIME = '2026-01-01T00:00:00Z';

/** The record that the API server keeps of who wrote each field. */
function fieldsOf(value) {
  if (typeof value !== 'object') return {};
  const entries = Array.isArray(value)
    ? value.filter((item) => item.name ?? item.type).map((item) => [`k:{"name":"${item.name ?? item.type}"}`, item])
    : Object.entries(value).map(([key, item]) => [`f:${key}`, item]);
  return { '.': {}, ...Object.fromEntries(entries.map(([key, item]) => [key, fieldsOf(item)])) };
}

/** A pod of a rendered workload, with the bulk that a real one has: a sidecar, a status and managed fields. */
export function runningPod(workload, ordinal, ip = '192.0.2.1') {
  const { metadata, spec: planned } = workload.spec.template;
  const name = `${workload.metadata.name}-${ordinal}`;
  const env = Array.from({ length: 25 }, (_, index) => ({ name: `MESH_OPTION_${index}`, value: `für ${name}` }));
  const containers = [...planned.containers, { name: 'mesh', image: 'example.com/mesh:1', env }];
  const spec = { ...planned, containers, hostname: name, nodeName: `node-${ordinal}`, restartPolicy: 'Always' };
  const status = {
    phase: 'Running',
    podIP: ip,
    startTime: TIME,
    conditions: ['PodReadyToStartContainers', 'Initialized', 'Ready', 'ContainersReady', 'PodScheduled'].map(
      (type) => ({ type, status: 'True', lastProbeTime: TIME, lastTransitionTime: TIME }),
    ),
    containerStatuses: containers.map((container) => ({
      name: container.name,
      image: container.image,
      imageID: `${container.image}@sha256:${'5e'.repeat(32)}`,
      containerID: `containerd://${String(ordinal).padStart(64, 'c')}`,
      ready: true,
      restartCount: 0,
      state: { running: { startedAt: TIME } },
    })),
  };
  const managedFields = [{ metadata, spec }, { status }].map((part) => ({
    manager: 'kubelet',
    operation: 'Update',
    time: TIME,
    fieldsV1: fieldsOf(JSON.parse(JSON.stringify(part))),
  }));
  const { apiVersion, kind, metadata: owner } = workload;
  const ownerReferences = [{ apiVersion, kind, name: owner.name, uid: owner.uid, controller: true }];
  const assigned = { name, namespace: 'default', uid: `uid-${name}`, resourceVersion: '1' };
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { ...metadata, ...assigned, ownerReferences, managedFields },
    spec,
    status,
  };
}

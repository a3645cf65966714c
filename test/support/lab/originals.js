// Objects with the names, labels, owners and settings that the original Presto and Pravega operators give theirs.
import { alpha, beta } from '../pravega/index.js';
import { prestoCluster } from '../presto/index.js';

const API_VERSIONS = { Deployment: 'apps/v1', StatefulSet: 'apps/v1', PodDisruptionBudget: 'policy/v1' };

function ownedBy({ apiVersion, kind, metadata: { name, uid } }) {
  return [{ apiVersion, kind, name, uid, controller: true, blockOwnerDeletion: true }];
}

function maker(parent) {
  const { namespace } = parent.metadata;
  return (kind, name, labels, body) => ({
    apiVersion: API_VERSIONS[kind] ?? 'v1',
    kind,
    metadata: { name, namespace, labels, ownerReferences: ownedBy(parent) },
    ...body,
  });
}

function podsOf(labels, replicas, spec, annotations) {
  return { replicas, selector: { matchLabels: labels }, template: { metadata: { labels, annotations }, spec } };
}

/** Its coordinator listens on 9090, which the original's Service ignores. */
export function originalPresto(metadata) {
  const role = (properties) => ({ etcConfig: { 'config.properties': properties } });
  const spec = {
    name: 'p1',
    image: 'example.com/prestosql:1',
    workers: 2,
    coordinatorConfig: role('coordinator=true\nhttp-server.http.port=9090'),
    workerConfig: role('coordinator=false\ndiscovery.uri=http://p1:9090'),
    catalogConfig: { 'tpch.properties': 'connector.name=tpch' },
  };
  return prestoCluster(spec, metadata);
}

export function originalPrestoChildren(parent) {
  const { spec } = parent;
  const make = maker(parent);
  const labelsOf = (part) => ({ app: `presto-${part}`, controller: 'p1' });
  const deployment = (role, replicas) => {
    const container = {
      name: `presto-${role}`,
      image: spec.image,
      imagePullPolicy: 'Always',
      ports: [{ containerPort: 8080 }],
      volumeMounts: [
        { name: 'config', mountPath: '/usr/lib/presto/etc/config.properties', subPath: `${role}.config.properties` },
        { name: 'catalog', mountPath: '/usr/lib/presto/etc/catalog/tpch.properties', subPath: 'tpch.properties' },
      ],
    };
    const volumes = [
      { name: 'config', configMap: { name: 'p1-presto-configmap' } },
      { name: 'catalog', configMap: { name: 'p1-catalog-configmap' } },
    ];
    const pod = { securityContext: { runAsUser: 1000 }, containers: [container], volumes };
    return make('Deployment', `p1-${role}`, labelsOf(role), { spec: podsOf(labelsOf(role), replicas, pod) });
  };
  const data = {
    'coordinator.config.properties': spec.coordinatorConfig.etcConfig['config.properties'],
    'worker.config.properties': spec.workerConfig.etcConfig['config.properties'],
    'pre-stop.sh': 'exit 0',
  };
  const ports = [{ protocol: 'TCP', port: 8080, targetPort: 8080 }];
  return [
    make('ConfigMap', 'p1-presto-configmap', undefined, { data }),
    make('ConfigMap', 'p1-catalog-configmap', undefined, { data: spec.catalogConfig }),
    make('Service', 'p1', labelsOf('coordinator-service'), { spec: { selector: labelsOf('coordinator'), ports } }),
    deployment('coordinator', 1),
    deployment('worker', spec.workers),
  ];
}

/** As operator v0.4.5 (with bookies) or v0.5.5 (without) leaves it. Its status is `originalPravegaStatus`. */
export function originalPravega(hasBookies, metadata) {
  const finalized = { ...metadata, finalizers: ['cleanUpZookeeper'] };
  const tier2 = { filesystem: { persistentVolumeClaim: { claimName: 'pravega-tier2' } } };
  const pravega = { controllerReplicas: 1, segmentStoreReplicas: 2 };
  return hasBookies
    ? alpha({ version: '0.6.1', bookkeeper: { replicas: 3 }, pravega: { ...pravega, tier2 } }, finalized)
    : beta(
        { version: '0.9.0', bookkeeperUri: 'bookies:3181', pravega: { ...pravega, longtermStorage: tier2 } },
        finalized,
      );
}

export function originalPravegaStatus({ spec: { version } }) {
  const conditions = ['PodsReady', 'Upgrading', 'Error'].map((type) => ({
    type,
    status: type === 'PodsReady' ? 'True' : 'False',
  }));
  return { currentVersion: version, versionHistory: [version], conditions, members: { ready: null, unready: null } };
}

function variablesOf(component, { bookkeeper }) {
  const store = component === 'pravega-segmentstore' && { TIER2_STORAGE: 'FILESYSTEM', NFS_MOUNT: '/mnt/tier2' };
  return { ZK_URL: bookkeeper ? 'zk-client:2181' : 'zookeeper-client:2181', ...store };
}

export function originalPravegaChildren(parent) {
  const { version, bookkeeper } = parent.spec;
  const make = maker(parent);
  const labelsOf = (component) => ({ app: 'pravega-cluster', pravega_cluster: 'example', component });
  const pods = (component, replicas, ports, volumeMounts) => {
    const probe = { exec: { command: ['/bin/sh', '-c', 'netstat -ltn'] }, periodSeconds: 10 };
    const container = {
      name: component,
      image: `pravega/${component === 'bookie' ? 'bookkeeper' : 'pravega'}:${version}`,
      ports: Object.entries(ports).map(([name, containerPort]) => ({ name, containerPort })),
      envFrom: [{ configMapRef: { name: `example-${component}` } }],
      ...{ volumeMounts, readinessProbe: probe, livenessProbe: probe },
    };
    return podsOf(labelsOf(component), replicas, { containers: [container] }, { 'pravega.version': version });
  };
  const set = (name, component, { replicas, ports, mounts, ...fixed }) => {
    const volumeMounts = Object.entries(mounts).map(([claim, mountPath]) => ({ name: claim, mountPath }));
    const volumeClaimTemplates = Object.keys(mounts).map((claim) => ({
      metadata: { name: claim, ownerReferences: ownedBy(parent) },
      spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '10Gi' } } },
    }));
    const spec = {
      ...pods(component, replicas, ports, volumeMounts),
      ...fixed,
      volumeClaimTemplates,
      updateStrategy: { type: 'OnDelete' },
    };
    return make('StatefulSet', name, labelsOf(component), { spec });
  };
  const around = (component, { service, budget, clusterIP, ports, limit }) => [
    make('ConfigMap', `example-${component}`, undefined, { data: variablesOf(component, parent.spec) }),
    make('Service', service, labelsOf(component), {
      spec: {
        clusterIP,
        selector: labelsOf(component),
        ports: Object.entries(ports).map(([name, port]) => ({ name, port })),
      },
    }),
    make('PodDisruptionBudget', budget, undefined, {
      spec: { ...limit, selector: { matchLabels: labelsOf(component) } },
    }),
  ];
  const [controller, store] = ['pravega-controller', 'pravega-segmentstore'];
  const ports = { controller: { rest: 10080, grpc: 9090 }, store: { server: 12345 }, bookie: { bookie: 3181 } };
  const headless = { clusterIP: 'None', limit: { maxUnavailable: 1 } };
  const bookies = [
    ...around('bookie', {
      service: 'example-bookie-headless',
      budget: 'example-bookie',
      ports: ports.bookie,
      ...headless,
    }),
    set('example-bookie', 'bookie', {
      ...{ replicas: 3, ports: ports.bookie, serviceName: 'example-bookie-headless', podManagementPolicy: 'Parallel' },
      mounts: { journal: '/bk/journal', ledger: '/bk/ledgers', index: '/bk/index' },
    }),
  ];
  return [
    ...around(controller, {
      service: `example-${controller}`,
      budget: `example-${controller}`,
      ports: ports.controller,
      limit: { minAvailable: 1 },
    }),
    make('Deployment', `example-${controller}`, labelsOf(controller), { spec: pods(controller, 1, ports.controller) }),
    ...around(store, {
      service: `example-${store}-headless`,
      budget: 'example-segmentstore',
      ports: ports.store,
      ...headless,
    }),
    set(bookkeeper ? `example-${store}` : 'example-pravega-segment-store', store, {
      ...{ replicas: 2, ports: ports.store, serviceName: store, podManagementPolicy: 'OrderedReady' },
      mounts: bookkeeper ? { cache: '/tmp/pravega/cache' } : {},
    }),
    ...(bookkeeper ? bookies : []),
  ];
}

/** Creates a parent and its children in a new namespace. */
export async function createOriginal(lab, manifestIn, childrenOf, statusOf) {
  const manifest = manifestIn({ namespace: await lab.createNamespace() });
  const parent = await lab.api.create(manifest);
  if (statusOf) await lab.api.patch(parent, { status: statusOf(manifest) }, '/status');
  const children = [];
  for (const child of childrenOf({ ...manifest, metadata: parent.metadata }))
    children.push(await lab.api.create(child));
  return { parent, children, namespace: parent.metadata.namespace };
}

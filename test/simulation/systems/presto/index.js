// A PrestoCluster, and a catalog Secret that comes and goes.
import { findCondition } from '#dist/kit/contract/conditions.js';
import { presto } from '#dist/operators/presto/index.js';
import { POD_ACTIONS, POD_FAULTS } from '../../actions.js';
import { isOwnedBy, nameOf } from '../../api-server.js';
import { Call, faultsOf } from '../../call.js';
import { KEEPS_DATA } from '../../invariants.js';
import { imageOf, isBadImage } from '../../kubelet.js';
import { isServing, podsOf, revisionOf } from '../../kubernetes.js';
import { create, edit, remove } from '../../user.js';

const { apiVersion, kind } = presto.type;
const SECRET = 'catalogs';
const CPU = { workerConfig: { resources: { requests: { cpu: '1' } } } };

const clusterOf = ({ api }) => api.get(kind, 'demo');
const createCluster = (world, spec) => create(world, { apiVersion, kind, metadata: { name: 'demo' }, spec });

const EDITS = [
  (dice) => ({ workers: dice.between(0, 4) }),
  (dice) => ({ image: `prestodb/presto:${dice.pick(['0.293', '0.294', '0.294', '0.295-bad'])}` }),
  (dice) => ({ catalogConfig: { 'tpch.properties': dice.pick([null, 'connector.name=tpch', 'connector.name=jmx']) } }),
  (dice) => ({ catalogSecrets: dice.pick([null, [SECRET]]) }),
  (dice) => ({ ...CPU, autoscaling: dice.pick([null, { maxWorkers: 5 }]) }),
  (dice) => ({ serviceType: dice.pick(['ClusterIP', 'NodePort']) }),
];

function writeSecret(world, text) {
  const data = { 'hive.properties': Buffer.from(text).toString('base64') };
  const secret = world.api.get('Secret', SECRET);
  if (secret) world.api.update({ ...secret, data }, 'user');
  else world.api.create({ apiVersion: 'v1', kind: 'Secret', metadata: { name: SECRET }, data }, 'user');
}

function written(world, { before, after, by, isDeletion }) {
  if (!(by instanceof Call) || before === undefined) return;
  if (isDeletion && ['ConfigMap', 'Service'].includes(after.kind))
    world.fail(KEEPS_DATA, `${by} deleted ${nameOf(after)}`);
  if (after.kind !== 'Deployment' || revisionOf(after) === revisionOf(before)) return;
  world.note('pods are replaced');
  if (by.parent.spec.catalogSecrets && !by.related.some(({ metadata }) => metadata.name === SECRET)) {
    world.fail('no pod is replaced while its successor cannot start', `${by} changed ${nameOf(after)}`);
  }
}

function differences(world, cluster) {
  const { api } = world;
  const { workers, image, autoscaling, serviceType, catalogConfig = {} } = cluster.spec;
  const runs = (name, count) => {
    const pods = podsOf(world, api.get('Deployment', name));
    return pods.length === count && pods.every((pod) => isServing(pod) && imageOf(pod) === image);
  };
  const catalog = (files = {}) => files['tpch.properties']?.trim();
  return {
    'the coordinator': runs('demo-coordinator', 1),
    'the workers': runs('demo-worker', workers) && cluster.status.availableWorkers === workers,
    'the autoscaler': Boolean(api.get('HorizontalPodAutoscaler', 'demo-worker')) === Boolean(autoscaling),
    'the Service': api.get('Service', 'demo')?.spec.type === serviceType,
    'the catalog': catalog(api.get('ConfigMap', 'demo-catalog-configmap')?.data) === catalog(catalogConfig),
    'the Ready condition': findCondition(cluster.status.conditions, 'Ready').status === 'True',
  };
}

function unmet(world) {
  const cluster = clusterOf(world);
  if (cluster === undefined) return undefined;
  if (world.api.list('Deployment').filter((found) => isOwnedBy(found, cluster)).length < 2)
    return 'a Deployment is missing';
  const { reason } = findCondition(cluster.status?.conditions, 'Ready') ?? {};
  if (cluster.spec.catalogSecrets && !world.api.get('Secret', SECRET)) return world.waitsFor('SecretMissing', reason);
  if (isBadImage(cluster.spec.image)) return world.waitsFor('PodFailed', reason);
  return world.reaches(differences(world, cluster));
}

export const system = {
  operators: [presto],
  cachedKinds: [kind, 'Deployment', 'Pod', 'ConfigMap', 'Secret', 'HorizontalPodAutoscaler'],
  setups: [{ workers: 2 }, { workers: 1, catalogSecrets: [SECRET] }, { ...CPU, autoscaling: { maxWorkers: 4 } }],
  create(world, spec) {
    writeSecret(world, 'connector.name=hive');
    return createCluster(world, spec);
  },
  actions: {
    ...POD_ACTIONS,
    edit: { weight: 8, run: (world, dice) => edit(world, clusterOf(world), dice.pick(EDITS)(dice)) },
    secret: {
      weight: 3,
      run(world, dice) {
        if (dice.chance(0.5)) remove(world, world.api.get('Secret', SECRET));
        else writeSecret(world, `connector.name=hive${dice.between(1, 2)}`);
      },
    },
    recreate: {
      weight: 1,
      async run(world, dice) {
        remove(world, clusterOf(world));
        await createCluster(world, dice.pick(system.setups));
      },
    },
  },
  // Its only effects are Events.
  lacks: faultsOf('write'),
  notes: [
    ...POD_FAULTS,
    ...['a stale child', 'a workload shrinks', 'pods are replaced', 'it ends as the spec asks'],
    ...['it ends waiting: SecretMissing', 'it ends waiting: PodFailed'],
  ],
  leastReplicas: (_world, { metadata }, { parent }) => (metadata.name === 'demo-worker' ? parent.spec.workers : 1),
  written,
  unmet,
};

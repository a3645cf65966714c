import {
  checkEnv,
  checkEnvFrom,
  checkFormat,
  checkPodOptions,
  checkUnique,
  checkUniqueNames,
  type Finding,
  isFloatingImage,
  problem,
  quantityValue,
  warning,
} from '../../../kit/index.ts';
import { flag } from '../config/properties.ts';
import { isImageOf } from '../layout.ts';
import { CONFIG_HASH_ANNOTATION, POD_NAME_VARIABLE } from '../names.ts';
import { forEachRole, type Role, type Rule, type Topology } from '../topology.ts';

export const clusterRules: readonly Rule[] = [names, image, catalogSecrets, workers, autoscaling];
export const podRules: readonly Rule[] = [environment, secretLists, forEachRole(placementAndSize)];

function* names({ name, spec }: Topology): Iterable<Finding> {
  yield* checkFormat(name, 'serviceName', ['metadata', 'name'], 'also names a Service, so it must be');
  if (spec.name !== undefined && spec.name !== name) {
    yield warning(['spec', 'name'], 'has no effect; children are named after metadata.name', 'NoEffect');
  }
}

function* image({ spec }: Topology): Iterable<Finding> {
  const path = ['spec', 'image'];
  if (isFloatingImage(spec.image)) {
    yield warning(
      path,
      'has the tag latest or none, so restarted workers may not match their coordinator',
      'FloatingImage',
    );
  }
  if (isImageOf(spec.image, 'trinodb/trino')) {
    yield warning(path, 'Trino reads /etc/trino, so it will not see these files; it is not supported', 'MayNotStart');
  }
}

function* catalogSecrets({ spec, layout }: Topology): Iterable<Finding> {
  if (layout === 'legacy' && spec.catalogSecrets !== undefined && spec.catalogSecrets.length > 0) {
    const message = 'needs the prestodb layout; with the legacy one, use env and ${ENV:NAME} references';
    yield problem(['spec', 'catalogSecrets'], message, 'Forbidden');
  }
}

function* workers({ spec, coordinator }: Topology): Iterable<Finding> {
  if (spec.workers === 0 && flag(coordinator.config, 'node-scheduler.include-coordinator') === false) {
    yield warning(
      ['spec', 'workers'],
      'is 0 and node-scheduler.include-coordinator is false, so no query can run',
      'AvailabilityRisk',
    );
  }
}

function* autoscaling({ spec, worker }: Topology): Iterable<Finding> {
  if (spec.autoscaling === undefined) return;
  const { minWorkers, maxWorkers } = spec.autoscaling;
  if (maxWorkers < minWorkers) {
    yield problem(
      ['spec', 'autoscaling', 'maxWorkers'],
      `${maxWorkers} is below minWorkers (${minWorkers})`,
      'Inconsistent',
    );
  }
  if (spec.workers === 0) {
    const message = 'has no effect while spec.workers is 0, since Kubernetes does not scale up from there';
    yield warning(['spec', 'autoscaling'], message, 'NoEffect');
  }
  const { requests, limits } = worker.spec.resources ?? {};
  if (quantityValue(requests?.cpu ?? limits?.cpu ?? '0') === 0) {
    yield problem(
      ['spec', 'autoscaling'],
      'needs a CPU request or limit in spec.workerConfig.resources to measure against',
      'Inconsistent',
    );
  }
}

function* environment({ spec: { env, envFrom } }: Topology): Iterable<Finding> {
  yield* checkEnv(env, ['spec', 'env'], new Map([[POD_NAME_VARIABLE, " to the pod's name"]]));
  yield* checkEnvFrom(envFrom, ['spec', 'envFrom']);
}

function* secretLists({ spec: { imagePullSecrets, catalogSecrets = [] } }: Topology): Iterable<Finding> {
  yield* checkUniqueNames(imagePullSecrets, ['spec', 'imagePullSecrets']);
  yield* checkUnique(catalogSecrets, (index) => ['spec', 'catalogSecrets', index]);
}

function* placementAndSize({ spec, path }: Role): Iterable<Finding> {
  yield* checkPodOptions(spec, (key) => [...path, key]);
  if (spec.annotations?.[CONFIG_HASH_ANNOTATION] !== undefined) {
    yield warning(
      [...path, 'annotations', CONFIG_HASH_ANNOTATION],
      'has no effect; Keelhook sets this annotation',
      'NoEffect',
    );
  }
}

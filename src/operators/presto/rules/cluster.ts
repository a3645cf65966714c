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
import { isImageOf } from '../distributions/distribution.ts';
import { DISTRIBUTIONS } from '../distributions/index.ts';
import {
  CLUSTER_HASH_ANNOTATION,
  CONFIG_HASH_ANNOTATION,
  POD_NAME_VARIABLE,
  SHARED_SECRET_VARIABLE,
  SHUTDOWN_USER_VARIABLE,
} from '../names.ts';
import { forEachRole, type Role, type Rule, type Topology } from '../topology.ts';

export const clusterRules: readonly Rule[] = [names, image, catalogSecrets, workers, autoscaling];
export const podRules: readonly Rule[] = [environment, secretLists, forEachRole(placementAndSize)];

function* names({ name, spec }: Topology): Iterable<Finding> {
  yield* checkFormat(name, 'serviceName', ['metadata', 'name'], 'also names a Service, so it must be');
  if (spec.name !== undefined && spec.name !== name) {
    yield warning(['spec', 'name'], 'has no effect; children are named after metadata.name', 'NoEffect');
  }
}

function* image({ spec, distribution, release }: Topology): Iterable<Finding> {
  const path = ['spec', 'image'];
  if (isFloatingImage(spec.image)) {
    yield warning(
      path,
      'has the tag latest or none, so restarted workers may not match their coordinator',
      'FloatingImage',
    );
  }
  const { trino, prestodb } = DISTRIBUTIONS;
  if (distribution !== trino && isImageOf(spec.image, trino)) {
    yield warning(path, `Trino reads ${trino.etc}, so it will not see these files; set layout: trino`, 'MayNotStart');
  }
  if (distribution === trino && isImageOf(spec.image, prestodb)) {
    yield problem(['spec', 'layout'], 'is trino, but the image is PrestoDB; set layout: prestodb', 'Inconsistent');
  }
  const advice = distribution.server?.releaseAdvice?.(release);
  if (advice !== undefined) yield warning(path, advice, 'AvailabilityRisk');
}

function* catalogSecrets({ spec, distribution }: Topology): Iterable<Finding> {
  if (distribution.server === undefined && spec.catalogSecrets !== undefined && spec.catalogSecrets.length > 0) {
    const message = 'needs the prestodb layout or the trino one; with legacy, use env and ${ENV:NAME} references';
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

function* environment({ spec: { env, envFrom }, distribution }: Topology): Iterable<Finding> {
  const generated = distribution.server?.guardsNodes === true ? [SHARED_SECRET_VARIABLE, SHUTDOWN_USER_VARIABLE] : [];
  const taken = new Map(generated.map((name) => [name, ' from the generated Secret']));
  yield* checkEnv(env, ['spec', 'env'], taken.set(POD_NAME_VARIABLE, " to the pod's name"));
  yield* checkEnvFrom(envFrom, ['spec', 'envFrom']);
}

function* secretLists({ spec: { imagePullSecrets, catalogSecrets = [] } }: Topology): Iterable<Finding> {
  yield* checkUniqueNames(imagePullSecrets, ['spec', 'imagePullSecrets']);
  yield* checkUnique(catalogSecrets, (index) => ['spec', 'catalogSecrets', index]);
}

function* placementAndSize({ spec, path }: Role): Iterable<Finding> {
  yield* checkPodOptions(spec, (key) => [...path, key]);
  for (const key of [CONFIG_HASH_ANNOTATION, CLUSTER_HASH_ANNOTATION]) {
    if (spec.annotations?.[key] === undefined) continue;
    yield warning([...path, 'annotations', key], 'has no effect; Keelhook sets this annotation', 'NoEffect');
  }
}

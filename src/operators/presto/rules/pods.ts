import {
  checkEnv,
  checkEnvFrom,
  checkPodOptions,
  checkUnique,
  checkUniqueNames,
  type Finding,
  problem,
  warning,
} from '../../../kit/index.ts';
import { CONFIG_HASH_ANNOTATION, POD_NAME_VARIABLE } from '../names.ts';
import { forEachRole, type Role, type Rule, type Topology } from '../topology.ts';

export const podRules: readonly Rule[] = [environment, secretLists, forEachRole(placementAndSize)];

function* environment({ spec: { env = [], envFrom } }: Topology): Iterable<Finding> {
  yield* checkEnv(env, ['spec', 'env']);
  yield* checkEnvFrom(envFrom, ['spec', 'envFrom']);
  const clash = env.findIndex(({ name }) => name === POD_NAME_VARIABLE);
  if (clash >= 0) {
    yield problem(['spec', 'env', clash, 'name'], `${POD_NAME_VARIABLE} is already set to the pod's name`, 'Duplicate');
  }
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

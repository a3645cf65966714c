import {
  type AdmissionContext,
  checkPodValues,
  checkEnv,
  checkEnvOrder,
  checkFormat,
  checkPodOptions,
  checkTopologySpread,
  checkUniqueNames,
  type Finding,
  formats,
  MAX_STATEFUL_SET_NAME,
  parseImage,
  problem,
  sortedEntries,
  sortedKeys,
  warning,
} from '../../../kit/index.ts';
import { checkLiteral, checkReadable } from '../config-file.ts';
import { CHECKSUM_ANNOTATION, labelsOf } from '../names.ts';
import type { Hazelcast, Spec } from './defaults.ts';
import { checkJvm } from './jvm.ts';

const TAG = /^\w[-\w.]{0,127}(?:@sha256:[0-9a-f]{64})?$/;
const SET_FROM = new Map([
  ['JAVA_OPTS', ' from spec.jvm'],
  ['LOGGING_LEVEL', ' from spec.loggingLevel'],
]);

const rules = [objectName, image, configText, environment, placementAndSize, childMetadata];

export function* validate(hazelcast: Hazelcast, { old }: AdmissionContext<Hazelcast>): Iterable<Finding> {
  yield* checkPodValues(hazelcast.spec, old?.spec);
  for (const rule of rules) yield* rule(hazelcast);
  yield* checkJvm(hazelcast.spec.jvm);
  if (old !== undefined) yield* riskyChanges(hazelcast.spec, old.spec);
}

function* objectName({ metadata: { name } }: Hazelcast): Iterable<Finding> {
  const path = ['metadata', 'name'];
  if (!formats.serviceName.test(name)) yield problem(path, `must be ${formats.serviceName.expected}`, 'BadFormat');
  else if (name.length > MAX_STATEFUL_SET_NAME) {
    yield problem(
      path,
      `must be at most ${MAX_STATEFUL_SET_NAME} characters, or its StatefulSet can create no pod`,
      'TooLarge',
    );
  }
}

function* image({ spec }: Hazelcast): Iterable<Finding> {
  const { repository = '', version, imagePullSecrets } = spec;
  if (parseImage(repository).repository !== repository) {
    yield problem(['spec', 'repository'], 'must have no tag or digest; put that in spec.version', 'BadFormat');
  }
  if (!TAG.test(version)) yield problem(['spec', 'version'], 'must be an image tag, such as 5.4.0', 'BadFormat');
  for (const key of ['licenseKeySecretName', 'licenseKeySecret'] as const) {
    if (spec[key]) yield* checkFormat(spec[key], 'objectName', ['spec', key]);
  }
  yield* checkUniqueNames(imagePullSecrets, ['spec', 'imagePullSecrets']);
}

function* configText({ spec: { clusterName, properties } }: Hazelcast): Iterable<Finding> {
  yield* checkLiteral(clusterName, ['spec', 'clusterName']);
  for (const [key, value] of sortedEntries(properties)) yield* checkReadable(key + value, ['spec', 'properties', key]);
}

function* environment({ spec: { env = [] } }: Hazelcast): Iterable<Finding> {
  yield* checkEnv(env, ['spec', 'env'], SET_FROM);
  for (const [index, { name }] of env.entries()) {
    const path = ['spec', 'env', index, 'name'];
    if (name.startsWith('HZ_')) yield problem(path, 'must not start with HZ_, which overrides the config file');
  }
}

function* placementAndSize({ spec: { resources, scheduling = {} } }: Hazelcast): Iterable<Finding> {
  const path = ['spec', 'scheduling'];
  yield* checkPodOptions({ ...scheduling, resources }, (key) => (key === 'resources' ? ['spec', key] : [...path, key]));
  yield* checkTopologySpread(scheduling.topologySpreadConstraints, [...path, 'topologySpreadConstraints']);
}

function* childMetadata({ metadata, spec }: Hazelcast): Iterable<Finding> {
  const ours = [...Object.keys(labelsOf(metadata.name)), CHECKSUM_ANNOTATION];
  for (const map of ['labels', 'annotations'] as const) {
    for (const key of sortedKeys(spec[map])) {
      const path = ['spec', map, key];
      if (ours.includes(key)) yield warning(path, 'has no effect; Keelhook sets it', 'NoEffect');
      if (key === 'controller-uid' || key.startsWith('metacontroller.k8s.io/')) {
        yield problem(path, 'is reserved for Metacontroller', 'Reserved');
      }
    }
  }
}

function* riskyChanges(spec: Spec, old: Spec): Iterable<Finding> {
  yield* checkEnvOrder(spec.env, old.env, ['spec', 'env']);
  if (old.clusterSize === 0) return;
  if (spec.clusterSize === 0)
    yield warning(['spec', 'clusterSize'], 'with no member left, all data is lost', 'DataRisk');
  if (spec.clusterName !== old.clusterName) {
    yield warning(
      ['spec', 'clusterName'],
      'restarted members will form a new cluster, and all data is lost',
      'DataRisk',
    );
  }
  const minor = ({ version }: Spec): string | undefined => /^\d+\.\d+/.exec(version)?.[0];
  if (minor(spec) !== minor(old)) {
    yield warning(
      ['spec', 'version'],
      'open-source members of different minor versions cannot form one cluster',
      'AvailabilityRisk',
    );
  }
}

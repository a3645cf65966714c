import {
  type AdmissionContext,
  checkClientServices,
  checkPodValues,
  checkEnv,
  checkEnvOrder,
  checkFormat,
  checkPodOptions,
  checkPodOverrides,
  checkTopologySpread,
  checkUniqueNames,
  type Finding,
  formats,
  isExternal,
  MAX_STATEFUL_SET_NAME,
  parseImage,
  problem,
  sortedEntries,
  sortedKeys,
  warning,
} from '../../../kit/index.ts';
import { checkLiteral, checkReadable } from '../config-file.ts';
import { CHECKSUM_ANNOTATION, labelsOf } from '../names.ts';
import { checkModeChange, modeOf, PLACE_VARIABLE } from './availability.ts';
import { defaultAffinity, ownPodTemplate } from './children.ts';
import { type Hazelcast, minorOf, type Spec } from './defaults.ts';
import { checkExposure } from './exposure.ts';
import { checkJvm } from './jvm.ts';
import { clientServices } from './services.ts';

const TAG = /^\w[-\w.]{0,127}(?:@sha256:[0-9a-f]{64})?$/;
const SET_FROM = new Map([
  ['JAVA_OPTS', ' from spec.jvm'],
  ['LOGGING_LEVEL', ' from spec.loggingLevel'],
]);
const rules = [objectName, image, configText, environment, placementAndSize, childMetadata, idleFields, overrides];

export function* validate(hazelcast: Hazelcast, { old }: AdmissionContext<Hazelcast>): Iterable<Finding> {
  yield* checkPodValues(hazelcast.spec, old?.spec);
  for (const rule of rules) yield* rule(hazelcast);
  yield* clientAccess(hazelcast, old);
  yield* checkJvm(hazelcast.spec);
  yield* checkExposure(hazelcast.spec);
  if (old === undefined) return;
  yield* checkModeChange(hazelcast, old);
  yield* riskyChanges(hazelcast.spec, old.spec);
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

function* environment({ spec }: Hazelcast): Iterable<Finding> {
  const { env = [] } = spec;
  const ours = modeOf(spec) ? new Map(SET_FROM).set(PLACE_VARIABLE, ' from spec.highAvailabilityMode') : SET_FROM;
  yield* checkEnv(env, ['spec', 'env'], ours);
  for (const [index, { name }] of env.entries()) {
    const path = ['spec', 'env', index, 'name'];
    if (name.startsWith('HZ_')) yield problem(path, 'must not start with HZ_, which overrides the config file');
    if (name === 'HAZELCAST_CONFIG') {
      yield warning(
        ['spec', 'env', index],
        'has no effect; members read the config file that Keelhook writes',
        'NoEffect',
      );
    }
  }
}

function* placementAndSize({ spec: { resources, scheduling = {} } }: Hazelcast): Iterable<Finding> {
  const path = ['spec', 'scheduling'];
  yield* checkPodOptions({ ...scheduling, resources }, (key) => (key === 'resources' ? ['spec', key] : [...path, key]));
  yield* checkTopologySpread(scheduling.topologySpreadConstraints, [...path, 'topologySpreadConstraints']);
}

function* childMetadata({ metadata, spec }: Hazelcast): Iterable<Finding> {
  const ours = { labels: Object.keys(labelsOf(metadata.name)), annotations: [CHECKSUM_ANNOTATION] };
  for (const map of ['labels', 'annotations'] as const) {
    for (const key of sortedKeys(spec[map])) {
      const path = ['spec', map, key];
      if (ours[map].includes(key)) yield warning(path, 'has no effect; Keelhook sets it', 'NoEffect');
      if (key === 'controller-uid' || key.startsWith('metacontroller.k8s.io/')) {
        yield problem(path, 'is reserved for Metacontroller', 'Reserved');
      }
    }
  }
}

function overrides(hazelcast: Hazelcast): Iterable<Finding> {
  const isVariable = (name: string): boolean => name.startsWith('HZ_') || name === 'HAZELCAST_CONFIG';
  const needs = { memoryField: ['spec', 'resources'], reserved: { isVariable } };
  const path = ['spec', 'podOverrides'];
  return checkPodOverrides(hazelcast, path, () => ownPodTemplate(hazelcast, defaultAffinity(hazelcast)), needs);
}

function* clientAccess(hazelcast: Hazelcast, old: Hazelcast | undefined): Iterable<Finding> {
  const all = clientServices(hazelcast);
  yield* checkClientServices(all, old && clientServices(old));
  const { type, loadBalancerSourceRanges = [] } = hazelcast.spec.service ?? {};
  const isLimited = type === 'LoadBalancer' && loadBalancerSourceRanges.length > 0;
  if (isLimited || !all.some(({ service }) => isExternal(service))) return;
  const message = 'opens Hazelcast, which asks for no password, to clients outside the cluster';
  yield warning(['spec', 'service', 'type'], message, 'OpenAccess');
}

function* idleFields({ spec: { agent, jet, licenseKeySecret, licenseKeySecretName } }: Hazelcast): Iterable<Finding> {
  if (Object.keys(agent ?? {}).length > 0) {
    yield warning(['spec', 'agent'], "has no effect; the vendor's sidecar is not run", 'NoEffect');
  }
  if (licenseKeySecretName && licenseKeySecret) {
    yield warning(['spec', 'licenseKeySecret'], 'has no effect beside spec.licenseKeySecretName', 'NoEffect');
  }
  if (jet.enabled === false && jet.resourceUploadEnabled === true) {
    yield warning(
      ['spec', 'jet', 'resourceUploadEnabled'],
      'has no effect while spec.jet.enabled is false',
      'NoEffect',
    );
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
  if (minorOf(spec.version) !== minorOf(old.version)) {
    yield warning(
      ['spec', 'version'],
      'open-source members of different minor versions cannot form one cluster',
      'AvailabilityRisk',
    );
  }
}

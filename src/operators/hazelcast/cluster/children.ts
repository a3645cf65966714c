import {
  type Affinity,
  child,
  type Container,
  disruptionBudget,
  hashOf,
  HOSTNAME_LABEL,
  isBelow,
  type JsonRecord,
  type KubeObject,
  type PodDisruptionBudget,
  type PodTemplate,
  preferApart,
  restrictedContainer,
  restrictedPod,
  type Secret,
  secrets,
  type StatefulSet,
  statefulSets,
  unexpanded,
  withPodOverrides,
} from '../../../kit/index.ts';
import { writeConfig } from '../config-file.ts';
import {
  CHECKSUM_ANNOTATION,
  CONFIG_DIRECTORY,
  CONFIG_FILE,
  labelsOf,
  MEMBER_CONTAINER,
  NAMED_PORTS,
  POD_ANNOTATIONS,
  PORTS,
} from '../names.ts';
import { annotationField, waitForAssignments } from './assignments.ts';
import { modeOf, PLACE_PROPERTY, PLACE_VARIABLE, spreadOf } from './availability.ts';
import { memberConfig } from './config.ts';
import { type Hazelcast, imageOf, licenseSecretOf, type Spec } from './defaults.ts';
import { exposureOf } from './exposure.ts';
import { javaOptions } from './jvm.ts';

const NOBODY = 65_534;
const GRACE_SECONDS = 600;
const [CONFIG_VOLUME, TMP_VOLUME] = ['hazelcast-storage', 'tmp'];
/** Overrides the config file, which all members share. */
const ADDRESS_VARIABLE = 'HZ_ADVANCEDNETWORK_CLIENTSERVERSOCKETENDPOINTCONFIG_PUBLICADDRESS';

export function defaultAffinity({ metadata: { name } }: Hazelcast): Affinity {
  return preferApart({ topologyKey: HOSTNAME_LABEL, labelSelector: { matchLabels: labelsOf(name) } });
}

/** A lone member has none: it would only get in the way of a drain. */
export function budgets(hazelcast: Hazelcast, replicas: number): PodDisruptionBudget[] {
  return replicas < 2 ? [] : [disruptionBudget(childMetadata(hazelcast), labelsOf(hazelcast.metadata.name))];
}

/** `affinity` is for a spec that has none. */
export function statefulSet(hazelcast: Hazelcast, replicas: number, affinity?: Affinity): StatefulSet {
  const { name } = hazelcast.metadata;
  return child(statefulSets, {
    metadata: childMetadata(hazelcast),
    spec: {
      replicas,
      serviceName: name,
      podManagementPolicy: 'Parallel',
      selector: { matchLabels: labelsOf(name) },
      template: withPodOverrides(ownPodTemplate(hazelcast, affinity), hazelcast.spec.podOverrides),
    },
  });
}

export function ownPodTemplate(hazelcast: Hazelcast, affinity: Affinity | undefined): PodTemplate {
  const { metadata, spec } = hazelcast;
  const { labels, annotations } = childMetadata(hazelcast);
  // Without the data structures, which running members get over the wire.
  const checksum = hashOf(memberConfig(hazelcast));
  const member = container(spec);
  const wait = waitForAssignments(spec, member);
  return {
    metadata: { labels, annotations: { ...annotations, ...featureAnnotations(spec), [CHECKSUM_ANNOTATION]: checksum } },
    spec: {
      ...spec.scheduling,
      affinity: spec.scheduling?.affinity ?? affinity,
      topologySpreadConstraints: spreadOf(hazelcast),
      initContainers: wait && [wait.container],
      containers: [member],
      volumes: [
        { name: CONFIG_VOLUME, secret: { secretName: metadata.name } },
        { name: TMP_VOLUME, emptyDir: {} },
        ...(wait ? [wait.volume] : []),
      ],
      securityContext: restrictedPod({ runAsUser: NOBODY, fsGroup: NOBODY }),
      serviceAccountName: spec.serviceAccountName,
      imagePullSecrets: spec.imagePullSecrets,
      // A Service named hz would set HZ_ variables, which a member takes for configuration.
      enableServiceLinks: false,
      terminationGracePeriodSeconds: GRACE_SECONDS,
    },
  };
}

/** By these the plan tells what each running pod relies on. */
function featureAnnotations(spec: Spec): Record<string, string> {
  const [exposure, mode] = [exposureOf(spec), modeOf(spec)];
  return {
    ...(exposure && { [POD_ANNOTATIONS.exposed]: 'true' }),
    ...(exposure?.members && { [POD_ANNOTATIONS.access]: exposure.members.name }),
    ...(mode && { [POD_ANNOTATIONS.mode]: mode.name }),
  };
}

function container(spec: Spec): Container {
  return {
    name: MEMBER_CONTAINER,
    image: imageOf(spec),
    imagePullPolicy: spec.imagePullPolicy,
    env: environment(spec),
    ports: NAMED_PORTS.map(({ name, port }) => ({ name, containerPort: port })),
    resources: spec.resources,
    volumeMounts: [
      { name: CONFIG_VOLUME, mountPath: CONFIG_DIRECTORY },
      { name: TMP_VOLUME, mountPath: '/tmp' },
    ],
    securityContext: { ...restrictedContainer(), readOnlyRootFilesystem: true },
    livenessProbe: probe('node-state'),
    // A tag such as `5` is the latest of its series.
    readinessProbe: probe(/^\d+\.\d/.test(spec.version) && isBelow(spec.version, '5.2.1') ? 'node-state' : 'ready'),
  };
}

function environment(spec: Spec): Container['env'] {
  const license = licenseSecretOf(spec);
  const mode = modeOf(spec);
  const place = mode ? ` -D${PLACE_PROPERTY}=$(${PLACE_VARIABLE})` : '';
  return [
    ...(mode ? [{ name: PLACE_VARIABLE, valueFrom: { fieldRef: { fieldPath: mode.fieldPath } } }] : []),
    { name: 'JAVA_OPTS', value: unexpanded(javaOptions(spec.jvm).join(' ')) + place },
    { name: 'LOGGING_LEVEL', value: spec.loggingLevel },
    ...(license === undefined
      ? []
      : [{ name: 'HZ_LICENSEKEY', valueFrom: { secretKeyRef: { name: license, key: 'license-key' } } }]),
    ...(exposureOf(spec)?.members
      ? [{ name: ADDRESS_VARIABLE, valueFrom: { fieldRef: annotationField('address') } }]
      : []),
    ...(spec.env ?? []),
  ];
}

function probe(check: string): Container['livenessProbe'] {
  const httpGet = { path: `/hazelcast/health/${check}`, port: PORTS.rest };
  return { httpGet, periodSeconds: 10, timeoutSeconds: 10, failureThreshold: 10 };
}

export function childMetadata({ metadata: { name }, spec }: Hazelcast): KubeObject['metadata'] {
  return { name, labels: { ...spec.labels, ...labelsOf(name) }, annotations: spec.annotations };
}

export function secret(hazelcast: Hazelcast, structureSections: JsonRecord): Secret {
  const text = writeConfig({ ...memberConfig(hazelcast), ...structureSections });
  return child(secrets, {
    metadata: childMetadata(hazelcast),
    data: { [CONFIG_FILE]: Buffer.from(text).toString('base64') },
  });
}

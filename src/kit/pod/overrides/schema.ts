// What the API server demands of single values in a merged pod template, beyond their types.
import type { Static } from '@sinclair/typebox';
import * as field from '../../schema/field.ts';
import { countField, optionalBlock } from '../../schema/shorthands.ts';
import { affinityField, topologySpreadField } from '../affinity.ts';
import * as pod from '../fields.ts';
import { podSecurityContextField } from '../security.ts';

/** Nobody is shown this schema. */
const NO_TEXT = '';
const block = <Fields extends Parameters<typeof field.optional>[0]>(fields: Fields) => optionalBlock(NO_TEXT, fields);
const text = field.string(NO_TEXT);
const objectName = field.string(NO_TEXT, { format: 'objectName' });
const dnsLabel = field.string(NO_TEXT, { format: 'dnsLabel' });
const port = field.integer(NO_TEXT, 1, 65_535);
const mode = field.integer(NO_TEXT, 0, 0o777);
const items = field.list(NO_TEXT, block({ path: text, mode }));

const target = block({ port: field.text(NO_TEXT) });
const handlers = { exec: block({ command: field.list(NO_TEXT, text) }), httpGet: target, tcpSocket: target };
const probe = block({ ...handlers, grpc: target, successThreshold: countField(NO_TEXT) });
const hook = block({ ...handlers, sleep: block({}) });

const container = field.block(NO_TEXT, {
  name: dnsLabel,
  image: field.string(NO_TEXT, { format: 'image' }),
  ...field.optional({
    env: pod.envField,
    envFrom: pod.envFromField,
    resources: pod.resourcesField,
    ports: field.list(
      NO_TEXT,
      block({ name: text, containerPort: port, hostPort: field.integer(NO_TEXT, 0, 65_535), protocol: text }),
    ),
    volumeMounts: field.list(NO_TEXT, block({ name: text, subPath: text, subPathExpr: text })),
    restartPolicy: field.choice(NO_TEXT, ['Always']),
    livenessProbe: probe,
    readinessProbe: probe,
    startupProbe: probe,
    lifecycle: block({ postStart: hook, preStop: hook }),
    securityContext: block({
      runAsUser: countField(NO_TEXT),
      runAsGroup: countField(NO_TEXT),
      runAsNonRoot: field.boolean(NO_TEXT),
      privileged: field.boolean(NO_TEXT),
      allowPrivilegeEscalation: field.boolean(NO_TEXT),
    }),
  }),
});

const files = field.optional({ items, defaultMode: mode });
const volume = field.block(NO_TEXT, {
  name: dnsLabel,
  ...field.optional({
    configMap: field.block(NO_TEXT, { name: objectName, ...files }),
    secret: field.block(NO_TEXT, { secretName: objectName, ...files }),
    emptyDir: block({ sizeLimit: field.quantity(NO_TEXT) }),
  }),
});

const spec = block({
  containers: field.list(NO_TEXT, container),
  initContainers: field.list(NO_TEXT, container),
  volumes: field.list(NO_TEXT, volume),
  affinity: affinityField,
  topologySpreadConstraints: topologySpreadField,
  tolerations: pod.tolerationsField,
  nodeSelector: pod.nodeSelectorField,
  imagePullSecrets: pod.imagePullSecretsField,
  securityContext: podSecurityContextField,
  serviceAccountName: objectName,
  priorityClassName: objectName,
  runtimeClassName: objectName,
  nodeName: objectName,
  hostNetwork: field.boolean(NO_TEXT),
  dnsPolicy: text,
  dnsConfig: block({ nameservers: field.list(NO_TEXT, text) }),
});

export const templateSchema = block({
  metadata: block({ labels: pod.nodeSelectorField, annotations: pod.podAnnotationsField }),
  spec,
});

export type CheckedPod = Static<typeof spec>;
export type CheckedContainer = Static<typeof container>;

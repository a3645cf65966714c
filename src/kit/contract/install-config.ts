import { hashOf } from '../base/hash.ts';
import { listAt, type Path, replacedAt, valueAt } from '../base/json.ts';
import { canonicalChild } from '../kube/canonical-child.ts';
import { lastApplied, PLANNED_TEMPLATE } from '../kube/last-applied.ts';
import type { KubeObject, ObjectSet } from '../kube/objects.ts';
import type { Container, PodTemplate } from '../kube/resources.ts';
import { withPlatformIds } from './platform-ids.ts';

export const SERVICE_NAME = 'keelhook';
export const DEFAULT_NAMESPACE = 'keelhook';
export const METACONTROLLER_NAMESPACE = 'metacontroller';

/** What an installation decides for all of its kinds. The kit applies it, so that no kind can forget. */
export interface InstallConfig {
  /** Every namespace, unless listed. */
  readonly namespaces?: readonly string[];
  readonly registryPrefix?: string;
  readonly pullSecrets?: readonly string[];
  /** With `platform`, pods name no uid or gid of our choice. */
  readonly runAs?: 'fixed' | 'platform';
}

/** Without what is empty, which chooses nothing. */
export function installConfigOf({
  namespaces = [],
  registryPrefix = '',
  pullSecrets = [],
  runAs,
}: InstallConfig): InstallConfig {
  return {
    ...(namespaces.length > 0 && { namespaces }),
    ...(registryPrefix !== '' && { registryPrefix }),
    ...(pullSecrets.length > 0 && { pullSecrets }),
    ...(runAs === 'platform' && { runAs }),
  };
}

export const REGISTRY_PREFIX = /^[a-z0-9][-.a-z0-9]*(?::\d+)?(?:\/[a-z0-9][-._a-z0-9]*)*$/;
const DOCKER_HUB = /^(?:index\.|registry-1\.)?docker\.io\//;

/** Another registry's host stays in the path, so that two images never get one name. */
export function withRegistryPrefix(image: string, prefix: string | undefined): string {
  if (prefix === undefined || image.startsWith(`${prefix}/`)) return image;
  // A path cannot hold the colon of a port.
  return `${prefix}/${image.replace(DOCKER_HUB, '').replace(/^([^/:]+):(\d+\/)/, '$1-$2')}`;
}

/** Applies the installation's choices to the pods of a child of `parent`, unless the plan holds them as they are. */
export function withInstallConfig(
  child: KubeObject,
  config: InstallConfig,
  existing: ObjectSet,
  parent?: KubeObject,
): KubeObject {
  const hasImageSource = config.registryPrefix !== undefined || config.pullSecrets !== undefined;
  if (!hasImageSource && config.runAs !== 'platform') return child;
  const path = templatePath(child);
  const template = valueAt(child, path);
  // A part of a template, with no image, changes no pod.
  const hasImage = listAt(template, ['spec', 'containers']).some((item) => valueAt(item, ['image']) !== undefined);
  if (!hasImage) return child;
  const observed = existing.find(child);
  const isHeld = observed && [observed, lastApplied(observed)].some((source) => valueAt(source, path) === template);
  const isMarked = valueAt(template, ['metadata', 'annotations', PLANNED_TEMPLATE]) !== undefined;
  if (isHeld === true || isMarked) return child;
  const planned = canonicalChild(child);
  const own = valueAt(planned, path) as PodTemplate;
  const identified = config.runAs === 'platform' ? withPlatformIds(own, valueAt(parent, ['spec'])) : own;
  if (!hasImageSource && identified === own) return child;
  const { metadata } = own;
  const marked = { ...metadata, annotations: { ...metadata?.annotations, [PLANNED_TEMPLATE]: hashOf(own) } };
  return replacedAt(planned, path, { ...sourced(identified, config), metadata: marked }) as KubeObject;
}

export function templatePath({ kind }: KubeObject): Path {
  if (kind === 'Pod') return [];
  return kind === 'CronJob' ? ['spec', 'jobTemplate', 'spec', 'template'] : ['spec', 'template'];
}

function sourced(template: PodTemplate, { registryPrefix, pullSecrets = [] }: InstallConfig): PodTemplate {
  const { spec } = template;
  const prefixed = (container: Container): Container =>
    container.image === undefined
      ? container
      : { ...container, image: withRegistryPrefix(container.image, registryPrefix) };
  const secrets = [...new Set([...(spec?.imagePullSecrets ?? []).map(({ name }) => name), ...pullSecrets])];
  return {
    ...template,
    spec: {
      ...spec,
      ...(spec?.initContainers && { initContainers: spec.initContainers.map(prefixed) }),
      containers: spec?.containers.map(prefixed) ?? [],
      ...(secrets.length > 0 && { imagePullSecrets: secrets.map((name) => ({ name })) }),
    },
  };
}

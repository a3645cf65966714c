import { parse } from 'yaml';
import { withSettings } from '#dist/kit/contract/operator.js';
import { hazelcastKinds } from '#dist/operators/hazelcast/index.js';

export { hazelcastKinds };

export const APPLIED = 'hazelcast.com/last-successful-spec';
export const VENDOR_FINALIZER = 'hazelcast.com/finalizer';

export function operatorOf(kind, settings = {}) {
  return withSettings(
    hazelcastKinds.find(({ type }) => type.kind === kind),
    settings,
  );
}

const manifest = (kind, metadata, spec) => ({ apiVersion: 'hazelcast.com/v1alpha1', kind, metadata, spec });

export function hazelcast(spec = {}, metadata = {}) {
  return manifest('Hazelcast', { name: 'hz', ...metadata }, spec);
}

export function structure(kind, spec = {}, metadata = {}) {
  return manifest(kind, { name: 'sample', ...metadata }, { hazelcastResourceName: 'hz', ...spec });
}

export function configText(secret) {
  return Buffer.from(secret.data['hazelcast.yaml'], 'base64').toString();
}

export function configOf(secret) {
  return parse(configText(secret)).hazelcast;
}

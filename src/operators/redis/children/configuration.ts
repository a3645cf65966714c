import { type ConfigMap, type Secret, sortedEntries } from '../../../kit/index.ts';
import { configMapName, labelsOf } from '../names.ts';
import type { Blueprint } from './pod.ts';

/** `unhashed` are the keys that can change without restarting a pod. */
export function configuration(
  { name, files, password }: Blueprint,
  unhashed: Readonly<Record<string, string>>,
): (ConfigMap | Secret)[] {
  const labels = labelsOf(name, 'redis');
  const data = Object.fromEntries(sortedEntries({ ...unhashed, ...files.redis, ...files.sentinel }));
  const configMap = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: configMapName(name), labels }, data };
  if (password?.isOurs !== true || password.value === undefined) return [configMap];
  const { ref, value } = password;
  const secretData = { [ref.key]: value.toString('base64') };
  return [configMap, { apiVersion: 'v1', kind: 'Secret', metadata: { name: ref.name, labels }, data: secretData }];
}

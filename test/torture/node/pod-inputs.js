// The files and variables that a pod's spec takes from other objects.
import { chownSync, mkdirSync, readdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

/** Keeps a pod in ContainerCreating. */
export class MissingInput extends Error {}

function dataOf(store, namespace, kind, name, optional) {
  const object = store.get(kind, namespace, name);
  if (object === undefined && !optional) throw new MissingInput(`${kind} ${name} is not found`);
  const decode = ([key, text]) => [key, Buffer.from(text, kind === 'Secret' ? 'base64' : 'utf8')];
  return new Map(Object.entries(object?.data ?? {}).map(decode));
}

function filesOf(store, namespace, { configMap, secret }) {
  const source = configMap ?? secret;
  if (source === undefined)
    throw new Error('the stand-in kubelet knows only ConfigMaps and Secrets as sources of files');
  const name = source.name ?? source.secretName;
  const data = dataOf(store, namespace, configMap ? 'ConfigMap' : 'Secret', name, source.optional);
  const items = source.items ?? [...data.keys()].map((key) => ({ key, path: key }));
  const missing = items.find(({ key }) => !data.has(key));
  if (missing && !source.optional) throw new MissingInput(`${name} has no key ${missing.key}`);
  return items.filter(({ key }) => data.has(key)).map((item) => ({ ...item, content: data.get(item.key) }));
}

/** Brings the directory of a ConfigMap, Secret or projected volume up to date. */
export function writeVolume(store, { metadata, spec }, volume, directory) {
  const files = (volume.projected?.sources ?? [volume]).flatMap((source) => filesOf(store, metadata.namespace, source));
  const { defaultMode } = volume.projected ?? volume.configMap ?? volume.secret;
  const group = spec.securityContext?.fsGroup;
  mkdirSync(directory, { recursive: true });
  for (const { path, content, mode = defaultMode } of files) {
    // By renaming, since a shell may be in the middle of reading the old file.
    const draft = join(directory, '..draft');
    writeFileSync(draft, content, { mode: group === undefined ? mode : mode | 0o440 });
    chownSync(draft, 0, group ?? 0);
    renameSync(draft, join(directory, path));
  }
  for (const name of readdirSync(directory))
    if (!files.some(({ path }) => path === name)) rmSync(join(directory, name));
}

export function environmentOf(store, { metadata, spec }, ip) {
  const fields = {
    'metadata.name': metadata.name,
    'metadata.namespace': metadata.namespace,
    'metadata.uid': metadata.uid,
    'spec.nodeName': spec.nodeName,
    'status.podIP': ip,
  };
  const valueOf = ({ fieldRef, secretKeyRef, configMapKeyRef }) => {
    if (Object.hasOwn(fields, fieldRef?.fieldPath)) return fields[fieldRef.fieldPath];
    const reference = secretKeyRef ?? configMapKeyRef;
    if (reference === undefined) throw new Error('the stand-in kubelet does not know the source of a variable');
    const { name, key, optional } = reference;
    const value = dataOf(store, metadata.namespace, secretKeyRef ? 'Secret' : 'ConfigMap', name, optional).get(key);
    if (value === undefined && !optional) throw new MissingInput(`${name} has no key ${key}`);
    return value?.toString();
  };
  const own = (spec.containers[0].env ?? [])
    .map(({ name, value = '', valueFrom }) => [name, valueFrom ? valueOf(valueFrom) : value])
    .filter(([, value]) => value !== undefined);
  return { PATH: '/usr/local/bin:/usr/bin:/bin', HOSTNAME: metadata.name, HOME: '/', ...Object.fromEntries(own) };
}

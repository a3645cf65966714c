// Parents and children as the original operators left them on a real API server. They are not ours to ship.
import { basename } from 'node:path';
import { originals, readObjects, yamlFilesIn } from '../paths.js';

/** By the name of its file, each parent followed by the objects around it. */
export function recordingsIn(...folders) {
  const files = folders.flatMap((folder) => yamlFilesIn(originals(folder)));
  return new Map(files.map((file) => [basename(file, '.yaml'), readObjects(file)]));
}

/** Creates a recording in its own namespace. Returns the objects as they are stored. */
export async function loadRecording({ api }, [parent, ...others]) {
  const { namespace, uid } = parent.metadata;
  await api.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } });
  const created = await api.create(asNew(parent));
  await api.patch(created, { status: parent.status }, '/status');
  const objects = [];
  // A StatefulSet would create its PVCs itself.
  for (const object of others.toSorted((a, b) => Number(a.kind === 'StatefulSet') - Number(b.kind === 'StatefulSet'))) {
    objects.push(await api.create(JSON.parse(JSON.stringify(asNew(object)).replaceAll(uid, created.metadata.uid))));
  }
  return { parent: created, objects };
}

/** Without what an API server assigns. */
export function asNew(object) {
  const { name, namespace, labels, annotations, finalizers, ownerReferences } = object.metadata;
  const metadata = { name, namespace, labels, annotations, finalizers, ownerReferences };
  const copy = structuredClone({ ...object, metadata, status: undefined });
  if (object.kind !== 'Service') return copy;
  if (copy.spec.clusterIP !== 'None') Object.assign(copy.spec, { clusterIP: undefined, clusterIPs: undefined });
  delete copy.spec.healthCheckNodePort;
  for (const port of copy.spec.ports ?? []) delete port.nodePort;
  return copy;
}

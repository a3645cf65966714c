// The controllers in examples/, with the manifests beside them.
import { join } from 'node:path';
import { exampleFile, importExample } from './examples.js';
import { readObjects, ROOT } from './paths.js';

export const CONTROLLERS = [
  'bluegreen',
  'catset',
  'crd-roles',
  'indexedjob',
  'ingress-urls',
  'secretpropagation',
  'service-per-pod',
];

export function manifestFile(name) {
  return join(ROOT, 'examples', 'controllers', `${name}.yaml`);
}

/** `manifest` is the parent, and `others` are the documents before it. */
export async function loadController(name) {
  const file = `controllers/${name}.ts`;
  const objects = readObjects(manifestFile(name));
  const { default: operator } = await importExample(file);
  return { operator, flag: `--operator=${exampleFile(file)}`, manifest: objects.at(-1), others: objects.slice(0, -1) };
}

// What a user does with kubectl. An edit that admission denies changes nothing.
import jsonPatch from 'fast-json-patch';
import { mutate, validate } from '#dist/admission/judge.js';
import { describeFinding, isProblem } from '#dist/kit/base/findings.js';
import { isTerminating, merged, nameOf } from './api-server.js';

export const PAUSED = 'keelhook/paused';

async function admit(world, written, old) {
  const operator = world.system.operators.find(({ type }) => type.kind === written.kind);
  const fetch = async (lookups) => lookups.flatMap(({ resource, name }) => world.api.get(resource.kind, name) ?? []);
  const request = { operation: old ? 'UPDATE' : 'CREATE', old, requestVersion: written.apiVersion.split('/')[1] };
  const mutation = await mutate(operator, { ...request, object: written }, fetch);
  const object = mutation.patch?.length
    ? jsonPatch.applyPatch(written, mutation.patch, false, false).newDocument
    : written;
  const { findings } = await validate(operator, { ...request, object }, fetch);
  const denial = [...mutation.findings, ...findings].find(isProblem);
  if (denial === undefined) return { ...object, apiVersion: operator.type.apiVersion };
  world.log(`denied: ${describeFinding(denial)}`);
  return undefined;
}

export async function create(world, manifest) {
  if (world.api.get(manifest.kind, manifest.metadata.name)) return;
  world.log(`create ${nameOf(manifest)} ${JSON.stringify(manifest.spec)}`);
  const object = await admit(world, manifest);
  if (object) world.api.create(object, 'user');
}

/** `spec` is a merge patch. */
export async function edit(world, parent, spec) {
  if (parent === undefined || isTerminating(parent)) return;
  world.log(`edit ${nameOf(parent)} ${JSON.stringify(spec)}`);
  const object = await admit(world, merged(parent, { spec }), parent);
  if (object && world.api.update(object, 'user') !== parent) world.note(`an edit of a ${parent.kind}`);
}

export function annotate(world, object, annotations) {
  world.api.update(merged(object, { metadata: { annotations } }), 'user');
}

export function remove(world, object, finalizers) {
  if (object !== undefined) world.api.delete(object, 'user', finalizers);
}

// What `install` makes sure of before its first write.
import type { AdminApi } from '../cluster/admin-api.ts';
import { parseOrNothing } from '../kit/base/exact-json.ts';
import { listAt, valueAt } from '../kit/base/json.ts';
import { controllerName, installationOf, type Operator } from '../kit/contract/operator.ts';
import { controllerOf, hasLabels, type KubeObject, resourceType, splitApiVersion } from '../kit/kube/objects.ts';
import { deployments } from '../kit/kube/resources.ts';
import { DECORATES } from '../manifests/controller.ts';
import { customResourceDefinition } from '../manifests/crd.ts';
import { LABELS, SERVICE_NAME } from '../manifests/target.ts';
import { hasLabelledChildren } from './inheritance.ts';
import { Inventory, isLabelledFor } from './inventory.ts';
import { type Controller, type Crd, crds, describe, listControllers } from './resources.ts';

/** A CRD from before the label is known by its description. */
export function isOurCrd(live: Crd, operator: Operator): boolean {
  const description = valueAt(live, ['spec', 'versions', 0, 'schema', 'openAPIV3Schema', 'description']);
  return hasLabels(live, LABELS) || description === operator.definition.resource.description;
}

/** Those of our kinds for which another operator's CRD is installed. */
export async function withForeignCrd(api: AdminApi, operators: readonly Operator[]): Promise<Operator[]> {
  const found: Operator[] = [];
  for (const operator of operators.filter((candidate) => installationOf(candidate).crd)) {
    const live = await api.get(crds, customResourceDefinition(operator).metadata.name);
    if (live !== undefined && !isOurCrd(live, operator)) found.push(operator);
  }
  return found;
}

/** Metacontroller disowns these the moment that a controller for their parent is registered. */
export async function unlabelledChildren(api: AdminApi, operators: readonly Operator[]): Promise<string[]> {
  const inventory = new Inventory(api);
  const problems: string[] = [];
  for (const operator of operators.filter(hasLabelledChildren)) {
    const { children = [], adoption } = operator.definition;
    const remedy = adoption
      ? 'Run "keelhook adopt" first'
      : `Leave ${operator.definition.name} out of --operators, or see the migration guide`;
    for (const parent of await inventory.parentsOf(operator)) {
      const owned = (await inventory.beside(parent, children)).filter(
        (child) => controllerOf(child)?.uid === parent.metadata.uid,
      );
      if (owned.every((child) => isLabelledFor(parent, child))) continue;
      problems.push(
        `${describe(parent)} has children from another operator, which Metacontroller would disown. ${remedy}`,
      );
    }
  }
  return problems;
}

/** Metacontroller does not start a controller while the CRD of one of its children is missing. */
export async function missingChildCrds(api: AdminApi, operators: readonly Operator[]): Promise<string[]> {
  const own = operators.map((operator) => customResourceDefinition(operator).metadata.name);
  const problems: string[] = [];
  for (const operator of operators) {
    for (const { apiVersion, plural } of installationOf(operator).children ?? []) {
      const name = `${plural}.${splitApiVersion(apiVersion).group}`;
      if (own.includes(name) || (await isServed(api, apiVersion, plural))) continue;
      problems.push(
        `A setting of ${operator.definition.name} needs the CRD ${name}, without which no ${operator.type.kind} is synced`,
      );
    }
  }
  return problems;
}

async function isServed(api: AdminApi, apiVersion: string, plural: string): Promise<boolean> {
  const { body } = await api.send({
    method: 'GET',
    path: `/${apiVersion.includes('/') ? 'apis' : 'api'}/${apiVersion}`,
  });
  return listAt(parseOrNothing(body), ['resources']).some((resource) => valueAt(resource, ['name']) === plural);
}

export const ADD_CHILD_CRD = 'Install that CRD, or turn the setting off';

/** Without its controller a parent is not reconciled, and its finalizer is never removed. */
export async function abandonedParents(api: AdminApi, operators: readonly Operator[]): Promise<string[]> {
  const wanted = operators.filter((operator) => installationOf(operator).controller).map(controllerName);
  const registered = await listControllers(api, LABELS);
  const problems: string[] = [];
  for (const controller of registered.filter(({ metadata }) => !wanted.includes(metadata.name))) {
    const [parent] = await parentsUnder(api, controller);
    if (parent === undefined) continue;
    const remedy = 'Keep its operator in the installation, or delete those first';
    problems.push(
      `${describe(controller)} would go, but still serves resources such as ${describe(parent).trim()}. ${remedy}`,
    );
  }
  return problems;
}

/** A decorated object needs its decorator only to take a finalizer off. */
async function parentsUnder(api: AdminApi, controller: Controller): Promise<KubeObject[]> {
  const { spec, metadata } = controller;
  const rule = valueAt(spec, ['parentResource']) ?? valueAt(spec, ['resources', 0]);
  const { apiVersion, resource } = rule as { apiVersion: string; resource: string };
  const parents = await api.list(resourceType(apiVersion, '', resource));
  if (!hasLabels(controller, DECORATES)) return parents;
  return parents.filter((parent) =>
    parent.metadata.finalizers?.includes(`metacontroller.io/decoratorcontroller-${metadata.name}`),
  );
}

/** The webhook configurations and the controllers have one name each, so a cluster has room for one installation. */
export async function otherInstallations(api: AdminApi, namespace: string): Promise<string[]> {
  return (await api.list(deployments, undefined, LABELS))
    .filter(({ metadata }) => metadata.name === SERVICE_NAME && metadata.namespace !== namespace)
    .map(({ metadata }) => `Keelhook is already installed elsewhere. Give --namespace ${metadata.namespace ?? ''}`);
}

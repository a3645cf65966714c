// The rules for each role's pod overrides, and for the options of the client Services.
import { checkClientServices, checkPodOverrides, type Finding, warning } from '../../../kit/index.ts';
import { podTemplate } from '../children/pod.ts';
import { clientServices } from '../children/services.ts';
import { pvcTemplates } from '../children/workloads.ts';
import { environmentOf } from '../config/environment.ts';
import { externalType, type Topology } from '../topology.ts';
import { pravegaPath } from './rule.ts';

export function* podOverrides(topology: Topology): Iterable<Finding> {
  const { version } = topology.spec;
  for (const role of topology.roles.filter(({ overrides }) => overrides !== undefined)) {
    const claims = pvcTemplates(topology, { role, version }).map(({ metadata }) => metadata?.name ?? '');
    const variables = environmentOf(topology, role.component, version);
    const isVariable = (name: string): boolean => Object.hasOwn(variables, name);
    const needs = { memoryField: role.pathOf('Resources'), claims, reserved: { isVariable } };
    const path = role.pathOf('PodOverrides');
    yield* checkPodOverrides(topology.parent, path, () => podTemplate(topology, role, version, claims), needs);
  }
}

export function* serviceOptions(topology: Topology, old: Topology | undefined): Iterable<Finding> {
  yield* checkClientServices(clientServices(topology), old && clientServices(old));
  const { segmentStoreService, segmentStoreExternalTrafficPolicy } = topology.pravega;
  if (externalType(topology, 'segmentStore') === undefined) return;
  if (segmentStoreExternalTrafficPolicy && segmentStoreService?.externalTrafficPolicy !== undefined) {
    const message = 'has no effect beside segmentStoreService.externalTrafficPolicy';
    yield warning(pravegaPath('segmentStoreExternalTrafficPolicy'), message, 'NoEffect');
  }
}

// Whether a Metacontroller runs our controllers, once, and may call their hooks.
import { listAt, textAt, valueAt } from '../../kit/base/json.ts';
import { builtInType } from '../../kit/kube/objects.ts';
import { manifests } from '../../manifests/index.ts';
import { SERVICE_NAME } from '../../manifests/target.ts';
import {
  controllersRunBy,
  findMetacontrollers,
  hasMetacontrollerCrds,
  incompatibility,
  INSTALL_METACONTROLLER,
  type Metacontroller,
  outdatedCrd,
  TARGET_SELECTOR,
  UPDATE_METACONTROLLER_CRDS,
} from '../metacontroller.ts';
import { caution, type Diagnoses, type Diagnosis, type DoctorContext, failure, ok, some } from './check.ts';

/** Metacontroller's default is 5. */
const FEWEST_REQUESTS_A_SECOND = 20;

const networkPolicies = builtInType('networking.k8s.io/v1', 'NetworkPolicy');

export async function checkMetacontroller(context: DoctorContext): Promise<Diagnoses> {
  const { api, operators, namespace, controllers } = context;
  if (!(await hasMetacontrollerCrds(api)))
    return failure('Metacontroller is missing: its CRDs are not installed', INSTALL_METACONTROLLER);
  const all = await findMetacontrollers(api);
  if (all.length === 0)
    return failure('Metacontroller is missing: no StatefulSet or Deployment runs its image', INSTALL_METACONTROLLER);
  const shares = await Promise.all(all.map(async (found) => ({ ...found, runs: await controllersRunBy(api, found) })));
  const serving = shares.filter(({ runs }) => runs.length > 0);
  // One that is scaled to zero beside one that runs is no concern of ours.
  const running = serving.filter(({ replicas }) => replicas > 0);
  const ours = running.length > 0 ? running : [...serving, ...all].slice(0, 1);
  const outdated = await outdatedCrd(api, manifests(operators, { namespace }, ['controllers']));
  const problems = [
    ...(outdated === undefined ? [] : [failure(outdated, UPDATE_METACONTROLLER_CRDS)]),
    ...sharingProblems(
      controllers.map(({ metadata }) => metadata.name),
      shares,
    ),
    ...ours.flatMap(ownProblems),
    ...(await policyProblems(context, ours)),
  ];
  const versions = ours.map(({ version = '', description }) => `v${version} runs as ${description}`);
  return problems.length > 0 ? problems : ok(versions.join(', '));
}

function ownProblems(found: Metacontroller): Diagnosis[] {
  const { description, version, isReady, namespace, replicas, electsLeader } = found;
  const unfit = incompatibility(found);
  const rate = Number(found.flag('client-go-qps') ?? 5);
  return [
    !isReady &&
      failure(`${description} has no ready pod`, `Scale it up, or see why: kubectl -n ${namespace} describe pods`),
    unfit !== undefined && failure(unfit.cause, unfit.remedy),
    replicas > 1 &&
      !electsLeader &&
      failure(
        `${description} has ${replicas} replicas and no leader election, so all of them write the children`,
        'Give it --leader-election, or one replica',
      ),
    version === undefined &&
      caution(`the image of ${description} does not say its version`, 'Make sure that it is v4.16 or later'),
    rate < FEWEST_REQUESTS_A_SECOND &&
      caution(
        `it can sync only about ${rate} times a second`,
        'Give it the flags in manifests/metacontroller/settings.yaml',
      ),
  ].filter((problem) => problem !== false);
}

function sharingProblems(
  names: readonly string[],
  shares: readonly (Metacontroller & { runs: string[] })[],
): Diagnosis[] {
  const runnersOf = (name: string): Metacontroller[] => shares.filter(({ runs }) => runs.includes(name));
  const unserved = names.filter((name) => runnersOf(name).length === 0);
  const selectors = shares.map((found) => `--${TARGET_SELECTOR}=${found.flag(TARGET_SELECTOR) ?? ''}`);
  const rivals = names
    .map((name) => runnersOf(name).filter(({ replicas }) => replicas > 0))
    .find((runners) => runners.length > 1);
  return [
    unserved.length > 0 &&
      shares.some((found) => found.flag(TARGET_SELECTOR)) &&
      failure(
        `${some(selectors)} leaves out ${some(unserved)}`,
        'Remove that flag, or give those controllers the labels that it selects',
      ),
    rivals !== undefined &&
      failure(
        `${some(rivals.map(({ description }) => description))} run the same controllers`,
        `Remove all but one, or keep them apart with --${TARGET_SELECTOR}`,
      ),
  ].filter((problem) => problem !== false);
}

/** A policy that someone has rewritten with other selectors is not judged. */
async function policyProblems(
  { api, namespace }: DoctorContext,
  ours: readonly Metacontroller[],
): Promise<Diagnosis[]> {
  const policy = await api.get(networkPolicies, SERVICE_NAME, namespace);
  const admitted = listAt(policy, ['spec', 'ingress'])
    .flatMap((rule) => listAt(rule, ['from']))
    .map((peer) => textAt(valueAt(peer, ['namespaceSelector', 'matchLabels']), 'kubernetes.io/metadata.name'));
  if (admitted.length === 0 || admitted.includes(undefined)) return [];
  return ours
    .filter((found) => !admitted.includes(found.namespace))
    .map((found) =>
      failure(
        `the NetworkPolicy admits hook calls from the namespace ${admitted.join(', ')}, but it runs in ${found.namespace}`,
        `Install again with --metacontroller-namespace=${found.namespace}, or with Helm's metacontroller.namespace`,
      ),
    );
}

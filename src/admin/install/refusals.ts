// Every reason for which `install` changes nothing.
import type { AdminApi } from '../../cluster/admin-api.ts';
import { listAt } from '../../kit/base/json.ts';
import type { Operator } from '../../kit/contract/operator.ts';
import type { Policy } from '../../kit/contract/policy.ts';
import { deployments } from '../../kit/kube/resources.ts';
import { manifests } from '../../manifests/index.ts';
import { SERVICE_NAME, type Target } from '../../manifests/target.ts';
import type { StoredCredentials } from '../credentials.ts';
import {
  hasMetacontrollerCrds,
  incompatibility,
  INSTALL_METACONTROLLER,
  type Metacontroller,
  outdatedCrd,
  UPDATE_METACONTROLLER_CRDS,
} from '../metacontroller.ts';
import { otherPolicies, readWebhooks } from '../policies.ts';
import {
  abandonedParents,
  ADD_CHILD_CRD,
  missingChildCrds,
  otherInstallations,
  unlabelledChildren,
} from '../preflight.ts';
import { isHelms, namespaces, nodes } from '../resources.ts';

/** What is to be installed. */
export interface Wanted {
  readonly api: AdminApi;
  readonly operators: readonly Operator[];
  readonly policies: readonly Policy[];
  readonly target: Target;
  readonly replaceCrds?: boolean;
  readonly removePolicies?: boolean;
}

interface Found {
  readonly metacontroller: Metacontroller | undefined;
  readonly stored: StoredCredentials;
  /** The kinds that have another operator's CRD. */
  readonly foreign: readonly Operator[];
}

export async function problemsBefore(wanted: Wanted, { metacontroller, stored, foreign }: Found): Promise<string[]> {
  const { api, operators, policies, target, replaceCrds = false } = wanted;
  if (isHelms(await api.get(deployments, SERVICE_NAME, target.namespace)))
    return ['Helm manages this installation. Change it with "helm upgrade"'];
  const absent: string[] = [];
  for (const name of [...operators, ...policies][0]?.site.namespaces ?? []) {
    if (name !== target.namespace && (await api.get(namespaces, name)) === undefined) absent.push(name);
  }
  return [
    ...(operators.length === 0 ? [] : await metacontrollerProblems(wanted, metacontroller)),
    ...((await hasImage(wanted)) ? [] : ['There is no image to run. Build and push one, and give it as --image']),
    ...(stored.isCertManagers
      ? ["cert-manager keeps this installation's certificate. Upgrade it with its kustomization"]
      : []),
    ...absent.map((name) => `The namespace ${name} in --namespaces does not exist. Create it first`),
    ...(replaceCrds ? [] : foreign).map(
      ({ type }) => `The CRD of ${type.kind} is another operator's. Stop that one, then give --replace-crds`,
    ),
    ...(await otherInstallations(api, target.namespace)),
    ...(await unlabelledChildren(api, operators)),
    ...(await abandonedParents(api, operators)),
    ...(await missingChildCrds(api, operators)).map((cause) => `${cause}. ${ADD_CHILD_CRD}`),
    ...(await forgottenPolicies(wanted)),
  ];
}

async function metacontrollerProblems({ api, operators, target }: Wanted, found?: Metacontroller): Promise<string[]> {
  const unfit = found && incompatibility(found);
  const outdated = await outdatedCrd(api, manifests(operators, target, ['controllers']));
  return [
    ...((await hasMetacontrollerCrds(api)) ? [] : [`Metacontroller is missing. ${INSTALL_METACONTROLLER}`]),
    ...(unfit ? [`${unfit.cause}. ${unfit.remedy}`] : []),
    ...(outdated === undefined ? [] : [`${outdated}. ${UPDATE_METACONTROLLER_CRDS}`]),
  ];
}

/** The bare default name runs only under a registry prefix, or on nodes into which it was loaded. */
async function hasImage({ api, operators, policies, target }: Wanted): Promise<boolean> {
  if (target.image !== undefined || [...operators, ...policies][0]?.site.registryPrefix !== undefined) return true;
  return (await api.list(nodes))
    .flatMap((node) => listAt(node, ['status', 'images']))
    .flatMap((image) => listAt(image, ['names']))
    .some((name) => /^(?:docker\.io\/library\/|localhost\/)?keelhook:latest$/.test(String(name)));
}

/** A policy that is neither loaded nor left out by name is more likely forgotten than unwanted. */
async function forgottenPolicies({ api, policies, target, removePolicies }: Wanted): Promise<string[]> {
  if (removePolicies === true || (target.selected ?? []).length > 0) return [];
  return otherPolicies(await readWebhooks(api), policies).map(
    (name) => `The policy ${name} would go. Give its file with --operator, or else --remove-policies`,
  );
}

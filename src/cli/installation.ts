// What `install`, `adopt` and `doctor` share: finding the cluster, and what was chosen for the installation in it.
import type { Command } from 'commander';
import type { AdminApi } from '../cluster/admin-api.ts';
import type { Operator } from '../kit/contract/operator.ts';
import type { Policy, Served } from '../kit/contract/policy.ts';
import { deployments } from '../kit/kube/resources.ts';
import { SERVICE_NAME } from '../manifests/target.ts';
import { addConnectionOptions, connect } from './cluster.ts';
import { namespaceOption } from './options.ts';
import {
  addChoices,
  choiceOptions,
  type SelectionFlags,
  selectOperators,
  selectPolicies,
  variableOf,
} from './selection.ts';

export interface ClusterFlags extends SelectionFlags {
  readonly kubeconfig?: string;
  readonly context?: string;
  readonly namespace: string;
  readonly image?: string;
}

export interface Installation {
  readonly api: AdminApi;
  readonly operators: readonly Operator[];
  readonly policies: readonly Policy[];
  readonly choices: SelectionFlags;
  readonly image?: string;
  /** The flags that were taken from the installed Deployment. */
  readonly remembered: readonly string[];
}

export function addClusterOptions(command: Command): Command {
  return addChoices(addConnectionOptions(command).addOption(namespaceOption()));
}

export async function openInstallation(all: readonly Served[], flags: ClusterFlags): Promise<Installation> {
  const { api } = await connect(flags);
  return installationIn(api, all, flags);
}

/** A flag that is left out keeps its installed value: forgetting `--registry-prefix` would restart every database. */
export async function installationIn(
  api: AdminApi,
  all: readonly Served[],
  flags: ClusterFlags,
): Promise<Installation> {
  const { containerOf, variablesOf } = await import('../manifests/deployment.ts');
  const installed = await api.get(deployments, SERVICE_NAME, flags.namespace);
  const variables = installed ? variablesOf(installed) : {};
  const recalled = choiceOptions().flatMap((option) => {
    const [key, text] = [option.attributeName(), variables[variableOf(option)]];
    if (!text || (key !== 'set' && key in flags)) return [];
    return [{ key, flag: `--${option.name()}=${text}`, value: option.parseArg?.<unknown>(text, undefined) }];
  });
  const earlier: SelectionFlags = Object.fromEntries(recalled.map(({ key, value }) => [key, value]));
  const choices = { ...earlier, ...flags, set: [...(earlier.set ?? []), ...(flags.set ?? [])] };
  const image = flags.image ?? (installed && containerOf(installed)?.image);
  const remembered = [
    ...recalled.map(({ flag }) => flag),
    ...(image === flags.image ? [] : [`--image=${image ?? ''}`]),
  ];
  return {
    api,
    operators: selectOperators(all, choices),
    policies: selectPolicies(all, choices),
    choices,
    image,
    remembered,
  };
}

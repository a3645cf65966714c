// What every command that works on a cluster shares.
import { type Command, Option } from 'commander';
import type { ResourceRef } from '../admin/operate/resource.ts';
import type { AdminConnection, ClusterChoice } from '../cluster/admin-connection.ts';
import { KeelhookError } from '../kit/base/errors.ts';
import { quote } from '../kit/base/findings.ts';
import type { Operator } from '../kit/contract/operator.ts';
import { formats } from '../kit/schema/formats.ts';
import { inFormat } from './options.ts';
import { operatorNamed } from './selection.ts';

export interface ResourceFlags extends ClusterChoice {
  readonly namespace?: string;
}

export function addConnectionOptions(command: Command): Command {
  return command
    .option('--kubeconfig <file>', 'how to reach the cluster (default: as kubectl)')
    .option('--context <name>', "the kubeconfig's context to use");
}

export function addResourceOptions(command: Command): Command {
  const option = new Option('-n, --namespace <name>', "the resource's namespace (default: the context's)");
  return addConnectionOptions(command).addOption(option.argParser(inFormat('dnsLabel')));
}

/** Names the context before any request. */
export async function connect(flags: ClusterChoice): Promise<AdminConnection> {
  const { connectAdmin } = await import('../cluster/admin-connection.ts');
  const connection = await connectAdmin(flags);
  console.error(`Using the context ${connection.description}`);
  return connection;
}

export interface NamedResource {
  readonly operator: Operator;
  readonly name: string;
}

/** Reads `KIND/NAME`. With `usual`, a bare name is of that kind. */
export function resourceNamed(operators: readonly Operator[], text: string, usual?: string): NamedResource {
  const [, kind = usual, name = ''] = /^(?:([^/]*)\/)?(.*)$/s.exec(text) ?? [];
  if (kind === undefined) throw new KeelhookError('InvalidConfiguration', `${quote(text)} must be KIND/NAME`);
  if (!formats.objectName.test(name))
    throw new KeelhookError('InvalidConfiguration', `the name ${quote(name)} must be ${formats.objectName.expected}`);
  return { operator: operatorNamed(operators, kind), name };
}

export function placed(resource: NamedResource, connection: AdminConnection, flags: ResourceFlags): ResourceRef {
  const namespace = resource.operator.type.clusterScoped ? undefined : (flags.namespace ?? connection.namespace);
  return { ...resource, api: connection.api, namespace };
}

// The commands that ask something of one resource, and wait for the result.
import type { Command } from 'commander';
import type { Started } from '../../admin/operate/follow.ts';
import type { RestartChoices } from '../../admin/operate/operations.ts';
import type { ResourceRef } from '../../admin/operate/resource.ts';
import { KeelhookError } from '../../kit/base/errors.ts';
import type { Operator } from '../../kit/contract/operator.ts';
import {
  addResourceOptions,
  connect,
  type NamedResource,
  placed,
  type ResourceFlags,
  resourceNamed,
} from '../cluster.ts';
import { commaList, inFormat, wholeNumber } from '../options.ts';
import { EXIT, printable, report } from '../output.ts';
import type { BackupChoices } from '../redis-operations.ts';

interface WaitFlags extends ResourceFlags {
  readonly wait: boolean;
  readonly timeout: number;
}

const anyKind = (): Promise<typeof import('../../admin/operate/operations.ts')> =>
  import('../../admin/operate/operations.ts');
const onlyRedis = (): Promise<typeof import('../redis-operations.ts')> => import('../redis-operations.ts');

export function addOperations(program: Command, operators: readonly Operator[]): void {
  const add = (name: string, summary: string, seconds: number, resource = 'KIND/NAME'): Command =>
    addResourceOptions(program.command(name))
      .description(summary)
      .argument('<resource>', resource)
      .option('--no-wait', 'do not wait for the result')
      .option('--timeout <seconds>', 'how long to wait for it', wholeNumber(1, 604_800), seconds);
  const redisNamed = (text: string): NamedResource => resourceNamed(operators, text, 'redis');

  add('switchover', 'make a replica the master of a RedisCluster, with no lost write', 660, 'redis/NAME, or NAME')
    .argument('[pod]', 'the replica (default: the first that is replicating)', inFormat('objectName'))
    .action((text: string, pod: string | undefined, flags: WaitFlags) =>
      carryOut(redisNamed(text), flags, async (ref) => (await onlyRedis()).switchover(ref, pod)),
    );
  add('backup', 'take a backup of a RedisCluster', 3600, 'redis/NAME, or NAME')
    .option('--name <name>', "the RedisBackup's name (default: the cluster's, and the time)", inFormat('objectName'))
    .option('--claim <name>', "a PVC to put it on (default: as the cluster's spec.backup says)", inFormat('objectName'))
    .action((text: string, flags: WaitFlags & BackupChoices) =>
      carryOut(redisNamed(text), flags, async (ref) => (await onlyRedis()).backUp(ref, flags)),
    );
  add('restart', "replace a resource's pods, in the order of an upgrade", 1800)
    .option('--role <roles>', 'only these, separated by commas, such as sentinel or worker', commaList)
    .option('--force', 'also where one pod holds the only copy of the data')
    .action((text: string, flags: WaitFlags & RestartChoices) =>
      carryOut(resourceNamed(operators, text), flags, async (ref) => (await anyKind()).restart(ref, flags)),
    );
  for (const [name, summary] of [
    ['pause', 'stop changing a resource, and that includes failing over'],
    ['resume', 'undo pause'],
  ] as const) {
    add(name, summary, 60).action((text: string, flags: WaitFlags) =>
      carryOut(resourceNamed(operators, text), flags, async (ref) =>
        (await anyKind()).setPaused(ref, name === 'pause'),
      ),
    );
  }
}

async function carryOut(
  resource: NamedResource,
  flags: WaitFlags,
  start: (ref: ResourceRef) => Promise<Started>,
): Promise<void> {
  const { follow } = await import('../../admin/operate/follow.ts');
  try {
    const started = await start(placed(resource, await connect(flags), flags));
    report(started.announcement);
    if (flags.wait) await follow(started, flags.timeout, (line) => report(printable(line)));
  } catch (error) {
    if (!(error instanceof KeelhookError) || error.code !== 'Denied') throw error;
    console.error(`keelhook: ${printable(error.message)}`);
    process.exitCode = EXIT.denied;
  }
}

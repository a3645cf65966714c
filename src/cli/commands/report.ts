import type { Command } from 'commander';
import { operatorsIn, type Served } from '../../kit/contract/policy.ts';
import { DEFAULT_NAMESPACE } from '../../manifests/target.ts';
import { addResourceOptions, connect, placed, type ResourceFlags, resourceNamed } from '../cluster.ts';
import { installationIn } from '../installation.ts';
import { inFormat } from '../options.ts';
import { EXIT, type OutputFormat, outputOption, printJson } from '../output.ts';

interface ReportFlags extends ResourceFlags {
  readonly keelhookNamespace: string;
  readonly output: OutputFormat;
}

export function addReport(program: Command, all: readonly Served[]): void {
  addResourceOptions(program.command('report'))
    .summary('collect what a bug report needs, with no secret in it')
    .description(
      "Prints versions, doctor's results, Keelhook's logs, and resources. Exits with 1 if a part is missing.",
    )
    .argument('[resource]', 'KIND/NAME (default: all, or those of -n)')
    .option('--keelhook-namespace <name>', 'where Keelhook is installed', inFormat('dnsLabel'), DEFAULT_NAMESPACE)
    .addOption(outputOption('YAML or JSON'))
    .action((text: string | undefined, flags: ReportFlags) => printReport(all, text, flags, program.version()));
}

async function printReport(
  all: readonly Served[],
  text: string | undefined,
  flags: ReportFlags,
  version?: string,
): Promise<void> {
  const resource = text === undefined ? undefined : resourceNamed(operatorsIn(all), text);
  const { Collector, kubernetesVersion, resourceReport, serviceReport } =
    await import('../../admin/operate/bug-report.ts');
  const [{ examine }, { read }, { fleetKinds, fleetOf }, { toYaml }] = await Promise.all([
    import('../../admin/doctor/index.ts'),
    import('../../admin/operate/resource.ts'),
    import('../status.ts'),
    import('../../yaml/write.ts'),
  ]);
  const connection = await connect(flags);
  const { api } = connection;
  const { keelhookNamespace: namespace } = flags;
  const collector = new Collector();
  const versions = { command: version, node: process.version, kubernetes: await kubernetesVersion(api) };
  const parents = resource
    ? [{ operator: resource.operator, parent: await read(placed(resource, connection, flags)) }]
    : await collector.attempt(() => fleetOf(connection, fleetKinds(operatorsIn(all)), flags.namespace));
  const resources = [];
  for (const { operator, parent } of parents ?? [])
    resources.push((await collector.attempt(() => resourceReport(api, operator, parent))) ?? []);
  const doctor = await collector.attempt(async () => {
    const { operators, policies } = await installationIn(api, all, { namespace });
    return examine(api, [...operators, ...policies], namespace);
  });
  const service = await collector.attempt(() => serviceReport(api, namespace, collector));
  const { missing } = collector;
  const whole = { time: new Date().toISOString(), versions, missing, doctor, resources: resources.flat(), service };
  if (flags.output === 'json') printJson(whole);
  else process.stdout.write(toYaml(whole));
  for (const cause of missing) console.error(`keelhook: left out: ${cause}`);
  process.exitCode = missing.length > 0 ? EXIT.denied : EXIT.ok;
}

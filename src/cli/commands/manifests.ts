import { type Command, InvalidArgumentError, Option } from 'commander';
import { idlePolicies } from '../../admission/policy-scope.ts';
import { policiesIn, type Served } from '../../kit/contract/policy.ts';
import { manifests, type Part, PARTS, partsFor } from '../../manifests/index.ts';
import { METACONTROLLER_NAMESPACE, type Target } from '../../manifests/target.ts';
import { readCertificates } from '../../pki/pem-files.ts';
import { commaList, imageOption, metacontrollerNamespaceOption, namespaceOption } from '../options.ts';
import { type OutputFormat, outputOption, print } from '../output.ts';
import { addChoices, type SelectionFlags, selectServed } from '../selection.ts';

interface ManifestFlags extends SelectionFlags, Target {
  readonly only?: Part[];
  readonly crds: boolean;
  readonly url?: string;
  readonly caFile?: string;
  readonly output: OutputFormat;
}

export function addManifests(program: Command, all: readonly Served[]): void {
  const command = program
    .command('manifests')
    .summary('print the installation as YAML')
    .description('Prints all of an installation but its Secrets. Offline and deterministic.')
    .addOption(new Option('--only <parts>', `any of ${PARTS.join(', ')}, separated by commas`).argParser(parseParts))
    .option('--no-crds', 'leave the CRDs out')
    .addOption(namespaceOption())
    .addOption(imageOption())
    .addOption(metacontrollerNamespaceOption().default(METACONTROLLER_NAMESPACE))
    .option(
      '--ca-file <file>',
      'a CA certificate to put into the webhook configurations, and with --url the controllers',
    )
    .addOption(
      new Option('--url <url>', 'the one address of a function, or of serve --port, in place of the Deployment')
        .argParser(parseUrl)
        .conflicts(['admissionUrl', 'hookUrl', 'image']),
    )
    .option('--admission-url <url>', 'where the API server calls, in place of the Service', parseUrl)
    .option('--hook-url <url>', 'where Metacontroller calls, in place of the Service', parseUrl)
    .addOption(outputOption());
  addChoices(command).action(async (flags: ManifestFlags) => {
    const caBundle = flags.caFile && readCertificates(flags.caFile, 'CA certificate');
    const atUrl = flags.url !== undefined && { admissionUrl: flags.url, hookUrl: flags.url, isServerless: true };
    const target = { ...flags, ...atUrl, selected: flags.operators, caBundle };
    const parts = (flags.only ?? partsFor(target)).filter((part) => flags.crds || part !== 'crds');
    const served = selectServed(all, flags);
    for (const cause of idlePolicies(policiesIn(served), { ...target, operators: [] }))
      console.error(`warning: ${cause}`);
    await print(manifests(served, target, parts), flags.output);
  });
}

function parseParts(text: string, earlier: Part[] | undefined): Part[] {
  return commaList(text, earlier).map((name) => {
    const part = PARTS.find((known) => known === name);
    if (part === undefined) throw new InvalidArgumentError(`The parts are ${PARTS.join(', ')}.`);
    return part;
  });
}

function parseUrl(text: string): string {
  if (!/^https:\/\/[^@?#\s]+$/.test(text) || !URL.canParse(text)) {
    throw new InvalidArgumentError('It must be an https:// URL with no credentials or query.');
  }
  return text.replace(/\/+$/, '');
}

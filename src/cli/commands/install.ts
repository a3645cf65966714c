import { type Command, Option } from 'commander';
import type { InstallRequest } from '../../admin/install/index.ts';
import type { Rotation } from '../../admin/install/rotation.ts';
import { KeelhookError } from '../../kit/base/errors.ts';
import type { Served } from '../../kit/contract/policy.ts';
import { addClusterOptions, type ClusterFlags, openInstallation } from '../installation.ts';
import { imageOption, metacontrollerNamespaceOption, wholeNumber } from '../options.ts';
import { EXIT, report } from '../output.ts';

interface InstallFlags
  extends ClusterFlags, Rotation, Pick<InstallRequest, 'replaceCrds' | 'removePolicies' | 'wait' | 'timeout'> {
  readonly metacontrollerNamespace?: string;
}

export function addInstall(program: Command, all: readonly Served[]): void {
  addClusterOptions(program.command('install'))
    .summary('install or upgrade Keelhook in a cluster')
    .description('Applies the installation and makes its credentials. Run again, it keeps those and the earlier flags.')
    .addOption(imageOption())
    .addOption(metacontrollerNamespaceOption(' (default: where it runs)'))
    .option('--replace-crds', "replace another operator's CRDs, keeping their resources")
    .option('--remove-policies', 'remove the installed policies that are no longer loaded')
    .addOption(new Option('--rotate-token', 'replace the token, with no failed call').conflicts('wait'))
    .addOption(new Option('--rotate-ca', 'replace the CA and the certificate, with no failed call').conflicts('wait'))
    .option('--no-wait', 'do not wait for the pods')
    .option('--timeout <seconds>', 'how long to wait for each step', wholeNumber(1, 86_400), 300)
    .action(async (flags: InstallFlags) => {
      const { api, operators, policies, choices, image, remembered } = await openInstallation(all, flags);
      const { install } = await import('../../admin/install/index.ts');
      const { namespace, metacontrollerNamespace } = flags;
      const target = { namespace, metacontrollerNamespace, image, selected: choices.operators };
      if (remembered.length > 0) report(`As installed: ${remembered.join(' ')}`);
      try {
        await install({ ...flags, api, operators, policies, target, report });
      } catch (error) {
        if (!(error instanceof KeelhookError) || error.code !== 'Denied') throw error;
        console.error(`keelhook: ${error.message}`);
        process.exitCode = EXIT.denied;
      }
    });
}

// What `check` and `render` must be told, since no cluster tells them.
import { type Command, Option } from 'commander';
import { DEFAULT_NAMESPACE, METACONTROLLER_NAMESPACE } from '../manifests/target.ts';
import { inFormat } from './options.ts';
import { choiceOptions } from './selection.ts';

export interface PolicyFlags {
  readonly as?: string;
  readonly asGroup?: readonly string[];
  readonly keelhookNamespace?: string;
  readonly metacontrollerNamespace?: string;
}

export const POLICY_HELP = 'For policies:';

export function addPolicyOptions(command: Command): Command {
  const exempt = (name: string, fallback: string): Option =>
    new Option(`--${name.toLowerCase()}-namespace <name>`, `where ${name} is installed, which is exempt`)
      .default(fallback)
      .argParser(inFormat('dnsLabel'));
  const options = [
    new Option('--as <user>', 'the user who applies the manifests (default: "user")'),
    new Option('--as-group <group>', 'a group of that user; may be repeated').argParser(
      (group, earlier: string[] | undefined) => [...(earlier ?? []), group],
    ),
    ...choiceOptions(['namespaces']),
    exempt('Keelhook', DEFAULT_NAMESPACE),
    exempt('Metacontroller', METACONTROLLER_NAMESPACE),
  ];
  for (const option of options) command.addOption(option.helpGroup(POLICY_HELP));
  return command;
}

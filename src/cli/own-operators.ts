import { Command, Option } from 'commander';
import type { Operator } from '../kit/contract/operator.ts';
import { commaList } from './options.ts';

export function operatorFileOption(): Option {
  const description = 'a module that defines a kind of your own; may be repeated (env: KEELHOOK_OPERATOR)';
  return new Option('--operator <file>', description).argParser((file, earlier: string[] = []) => [...earlier, file]);
}

/** Runs before the commands are built, so that each of them knows a user's kinds just as it knows ours. */
export async function withOwnOperators(builtIn: readonly Operator[]): Promise<readonly Operator[]> {
  const scan = new Command().addOption(operatorFileOption()).exitOverride();
  scan.parseOptions(process.argv.slice(2));
  const files =
    scan.opts<{ operator?: string[] }>().operator ?? commaList(process.env.KEELHOOK_OPERATOR ?? '').filter(Boolean);
  if (files.length === 0) return builtIn;
  const { loadOperators } = await import('./operator-files.ts');
  return loadOperators(builtIn, files);
}

import { Option } from 'commander';
import { toJson } from '../kit/base/exact-json.ts';
import type { Comments } from '../yaml/write.ts';

export type OutputFormat = 'yaml' | 'json';
export type ReportFormat = 'text' | 'json';

/** `usual` is the format that is not JSON. */
function formatOption(usual: 'yaml' | 'text', description: string): Option {
  return new Option('-o, --output <format>', description).choices([usual, 'json']).default(usual);
}

export const outputOption = (help = 'YAML documents, or one JSON List'): Option => formatOption('yaml', help);
export const reportOption = (help = 'lines for people, or one JSON object'): Option => formatOption('text', help);

/** `comments` go with the items in order, and only into YAML. */
export async function print(
  items: readonly unknown[],
  format: OutputFormat,
  comments?: readonly Comments[],
): Promise<void> {
  if (format === 'json') {
    printJson({ apiVersion: 'v1', kind: 'List', items });
    return;
  }
  const { toYamlDocuments } = await import('../yaml/write.ts');
  process.stdout.write(toYamlDocuments(items, comments));
}

export function printJson(value: unknown): void {
  process.stdout.write(`${toJson(value, 2)}\n`);
}

export function report(line: string): void {
  process.stdout.write(`${line}\n`);
}

/** Text from a cluster, on one line and with no way to steer the terminal. */
export function printable(text: string): string {
  return text.replace(/\p{Cc}+/gu, ' ');
}

/** `unusable` is for input, flags or files that could not be worked with at all, and for an edit that `diff` refuses. */
export const EXIT = { ok: 0, denied: 1, changed: 1, unusable: 2 } as const;

import { Option } from 'commander';
import { toJson } from '../kit/base/exact-json.ts';
import type { Comments } from '../yaml/write.ts';

export type OutputFormat = 'yaml' | 'json';
export type ReportFormat = 'text' | 'json';

export function outputOption(): Option {
  return new Option('-o, --output <format>', 'YAML documents, or one JSON List')
    .choices(['yaml', 'json'])
    .default('yaml');
}

export function reportOption(): Option {
  return new Option('-o, --output <format>', 'lines for people, or one JSON object')
    .choices(['text', 'json'])
    .default('text');
}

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

/** `unusable` is for input, flags or files that could not be worked with at all, and for an edit that `diff` refuses. */
export const EXIT = { ok: 0, denied: 1, changed: 1, unusable: 2 } as const;

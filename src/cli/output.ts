import { Option } from 'commander';

export type OutputFormat = 'yaml' | 'json';

export function outputOption(): Option {
  return new Option('-o, --output <format>', 'YAML documents, or one JSON List')
    .choices(['yaml', 'json'])
    .default('yaml');
}

export async function print(items: readonly unknown[], format: OutputFormat): Promise<void> {
  if (format === 'json') {
    process.stdout.write(`${JSON.stringify({ apiVersion: 'v1', kind: 'List', items }, undefined, 2)}\n`);
    return;
  }
  const { toYamlDocuments } = await import('../offline/write-yaml.ts');
  process.stdout.write(toYamlDocuments(items));
}

// Findings in the formats from which a code host annotates a pull request.
import { isAbsolute, relative, sep } from 'node:path';
import type { JsonRecord } from '../kit/base/json.ts';
import type { JsonFinding } from './admit-files.ts';

/** From the working directory, which in a CI job is the top of the repository. Standard input has none. */
function pathOf({ file }: JsonFinding): string | undefined {
  if (file === undefined || file === '<stdin>') return undefined;
  const path = relative(process.cwd(), file);
  return (isAbsolute(path) ? file : path).replaceAll(sep, '/');
}

const textOf = ({ field, message }: JsonFinding): string => (field ? `${field}: ${message}` : message);

/** A workflow command of GitHub Actions. Escaping keeps a manifest's text from starting another. */
export function asWorkflowCommand(found: JsonFinding): string {
  const escaped = (text: string, special: RegExp): string => text.replace(special, encodeURIComponent);
  const file = pathOf(found);
  const place = file === undefined ? {} : { file, line: found.line, col: found.column };
  const properties = Object.entries({ ...place, title: found.code })
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => `${key}=${escaped(String(value), /[%\r\n:,]/g)}`);
  return `::${found.severity} ${properties.join()}::${escaped(textOf(found), /[%\r\n]/g)}`;
}

export function asSarif(findings: readonly JsonFinding[], version: string | undefined): JsonRecord {
  const ruleOf = ({ code = 'Invalid' }: JsonFinding): string => code;
  const results = findings.map((found) => {
    const uri = pathOf(found)?.split('/').map(encodeURIComponent).join('/');
    const region = found.line && { startLine: found.line, startColumn: found.column };
    return {
      ruleId: ruleOf(found),
      level: found.severity,
      message: { text: textOf(found) },
      locations: uri === undefined ? [] : [{ physicalLocation: { artifactLocation: { uri }, region } }],
    };
  });
  const rules = [...new Set(findings.map(ruleOf))].map((id) => ({ id }));
  return {
    $schema: 'https://json.schemastore.org/sarif-2.1.0.json',
    version: '2.1.0',
    runs: [{ tool: { driver: { name: 'keelhook', version, rules } }, results }],
  };
}

// Writes docs/reference/ from the schemas. Build first.
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { format, resolveConfig } from 'prettier';
import { PROBLEM_CODES, WARNING_CODES } from '#dist/kit/base/finding-codes.js';
import { formats } from '#dist/kit/schema/formats.js';
import { asNode } from '#dist/kit/schema/node.js';
import { operators } from '#dist/operators/index.js';

export const REFERENCE = join(import.meta.dirname, '..', 'docs', 'reference');
const NOTICE = '<!-- Generated from the schemas by `npm run generate`. Do not edit. -->';
const INT32_MAX = 2 ** 31 - 1;

const code = (text) => `\`${text}\``;
/** A description is plain text, as `kubectl explain` shows it. */
const prose = (text = '') => text.replace(/[\\`*_[\]<>|$]/g, '\\$&').replace(/\s+/g, ' ');
const table = (head, rows) => [head, head.map(() => '-'), ...rows].map((row) => `| ${row.join(' | ')} |`).join('\n');
const formatLink = (name) => `[${name}](README.md#formats)`;
const anchor = (path) => path.toLowerCase().replace(/\W/g, '');
const pageName = ({ type }) => `${type.kind.toLowerCase()}.md`;

/** A bound that only reflects the width of the number is left out. */
function integerType(minimum, maximum) {
  if (maximum < INT32_MAX) return `integer, ${minimum} to ${maximum}`;
  return minimum > -INT32_MAX ? `integer, ${minimum} or more` : 'integer';
}

/** As in "2 to 5". Empty without either bound. */
function range(least, most) {
  if (least === undefined) return most === undefined ? '' : `at most ${most}`;
  return most === undefined ? `${least} or more` : `${least} to ${most}`;
}

function textType({ format, anyScalar, minLength, maxLength, pattern }) {
  const length = range(minLength || undefined, maxLength);
  return [
    format ? formatLink(format) : anyScalar ? 'scalar' : 'string',
    length && `of ${length} characters`,
    pattern && `that matches ${code(pattern.replaceAll('|', '\\|'))}`,
  ]
    .filter(Boolean)
    .join(' ');
}

function scalarType(node) {
  const { type, enum: choices, minimum, maximum } = node;
  if (choices) return choices.map((choice) => code(choice || '""')).join(', ');
  if (type === 'integer') return integerType(minimum, maximum);
  if (type === 'number') return ['number', range(minimum, maximum)].filter(Boolean).join(', ');
  if (type === 'string') return textType(node);
  return type === 'object' ? 'any object' : type;
}

/** A section for each block, in the order in which they are met. One that recurs is described once. */
export function sectionsOf(roots) {
  const blocks = new Map();
  const typeOf = (node, path) => {
    const { items, minItems, maxItems, additionalProperties: values, propertyNames: keys, properties, required } = node;
    const count = range(minItems || undefined, maxItems);
    if (items) return `list of ${count && `${count} `}${typeOf(items, `${path}[]`)}`;
    if (values) return `map ${keys ? `from ${formatLink(keys.format)} to` : 'of'} ${typeOf(values, `${path}.*`)}`;
    if (!properties) return scalarType(node);
    const content = JSON.stringify([properties, required]);
    if (!blocks.has(content)) blocks.set(content, { node, path });
    return `[object](#${anchor(blocks.get(content).path)})`;
  };
  const sections = [];
  for (const [root, schema] of Object.entries(roots)) {
    blocks.clear();
    typeOf(schema, root);
    // The loop also visits the blocks that its rows add.
    for (const { node, path } of blocks.values()) {
      const rows = Object.entries(node.properties).map(([name, property]) => [
        code(name) + (root === 'spec' && node.required?.includes(name) ? ' (required)' : ''),
        typeOf(property, `${path}.${name}`),
        prose(property.description),
      ]);
      sections.push(`${path === root ? '##' : '###'} ${code(path)}`, prose(node.description));
      if (rows.length > 0) sections.push(table(['Field', 'Type', 'Meaning'], rows));
    }
  }
  return sections;
}

function kindPage({ definition: { name, resource, settings }, versions, specSchema, statusSchema }) {
  const apiVersions = versions.map((version) => code(`${resource.group}/${version}`)).join(' or ');
  return [
    `# ${resource.kind}`,
    `${prose(resource.description)} Its \`apiVersion\` is ${apiVersions}.`,
    `[The manual](../kinds/${name}.md) has examples, and the rules that span fields.`,
    ...sectionsOf({ spec: specSchema, status: statusSchema, ...(settings && { settings: asNode(settings.schema) }) }),
    ...(settings ? [`Each is chosen once for an installation, with ${code(`--set ${name}.FIELD=VALUE`)}.`] : []),
  ];
}

function indexPage() {
  const kinds = operators.map((operator) => [
    `[${operator.type.kind}](${pageName(operator)})`,
    prose(operator.definition.resource.description),
  ]);
  const shapes = Object.entries(formats).map(([name, { expected }]) => [code(name), prose(expected)]);
  return [
    '# Field reference',
    table(['Kind', 'What it is'], kinds),
    'A field that is not marked as required may be left out, or be `null`. A scalar is a string, number or boolean, ' +
      'and is read as its text. `kubectl explain` shows the same descriptions. Errors and warnings have [codes](findings.md).',
    '## Formats',
    table(['Format', 'The text must be'], shapes),
  ];
}

function findingsPage() {
  const problems = Object.entries(PROBLEM_CODES).map(([name, [reason, meaning]]) => [code(name), reason, meaning]);
  const warnings = Object.entries(WARNING_CODES).map(([name, meaning]) => [code(name), meaning]);
  return [
    '# Finding codes',
    '`check -o json`, `diff -o json` and a denied preview give each finding a `code`. Codes stay the same from release ' +
      'to release; messages may not.',
    '## Errors',
    'An error denies the write. The API server is given its reason.',
    table(['Code', 'Reason', 'Meaning'], problems),
    '## Warnings',
    table(['Code', 'Meaning'], warnings),
  ];
}

/** The text of each page, by file name. */
export async function referencePages() {
  const style = { ...(await resolveConfig(join(REFERENCE, 'README.md'))), parser: 'markdown' };
  const pages = [
    ['README.md', indexPage()],
    ['findings.md', findingsPage()],
    ...operators.map((operator) => [pageName(operator), kindPage(operator)]),
  ];
  const formatted = pages.map(async ([name, parts]) => [name, await format([NOTICE, ...parts].join('\n\n'), style)]);
  return Object.fromEntries(await Promise.all(formatted));
}

if (process.argv[1] === import.meta.filename) {
  const pages = await referencePages();
  rmSync(REFERENCE, { recursive: true, force: true });
  mkdirSync(REFERENCE);
  for (const [name, text] of Object.entries(pages)) writeFileSync(join(REFERENCE, name), text);
}

// Changes as a person reads them.
import { structuredPatch } from 'diff';
import { quote } from '../../kit/base/findings.ts';
import { toYaml } from '../../yaml/write.ts';
import { describeFileFinding } from '../file-findings.ts';
import type { ObjectChange, ParentChange, Restart } from './change.ts';

type Style = keyof typeof STYLES;
type Line = readonly [text: string, style?: Style];

const STYLES = { added: 32, removed: 31, changed: 33, refused: 31, place: 36, heading: 1 };
const SIGNS = { added: '+', removed: '-', changed: '~', refused: '!', unchanged: '=' };
const ROLES = { parent: '', child: '', input: ' (an input)', target: ' (not a child)' };
/** Beyond this many edits, finding the fewest takes too long, and one text is shown as replacing the other. */
const MAX_EDITS = 2000;

export function describeChange(change: ParentChange, hasColour: boolean): string {
  const { action, kind, decorator, findings, objects, notes } = change;
  const by = decorator === undefined ? '' : `, for ${decorator}`;
  const lines: Line[] = [
    [`${SIGNS[action]} ${kind} ${placed(change)}${by}: ${action}`, 'heading'],
    ...findings.map((found): Line => [
      `  ${describeFileFinding(found)}`,
      found.severity === 'error' ? 'refused' : 'changed',
    ]),
    ...objects.flatMap((object) => objectLines(object, action === 'changed')),
    ...consequenceLines(change),
    ...notes.map((note): Line => [`  Note: ${note}`]),
  ];
  const painted = ([text, style]: Line): string => (hasColour && style ? `\x1b[${STYLES[style]}m${text}\x1b[0m` : text);
  return lines.map((line) => `${painted(line)}\n`).join('');
}

function placed({ namespace = '', name }: Pick<ObjectChange, 'namespace' | 'name'>): string {
  return namespace === '' ? printable(name) : `${printable(namespace)}/${printable(name)}`;
}

/** The name of a refused object can be any text. */
function printable(text: string): string {
  return /^[\w.-]+$/.test(text) ? text : quote(text);
}

/** The children of a whole new parent are only named; `render` prints them. */
function objectLines(change: ObjectChange, isDetailed: boolean): Line[] {
  const { action, role, kind, before, after } = change;
  if (role === 'parent' && !isDetailed) return [];
  const heading: Line = [`  ${SIGNS[action]} ${kind} ${placed(change)}${ROLES[role]}`, action];
  if (action === 'removed' || (action === 'added' && !isDetailed)) return [heading];
  const body = hunks(before === undefined ? '' : toYaml(before), toYaml(after));
  return [heading, ...body.map(([text, style]): Line => [`      ${text}`.trimEnd(), style])];
}

function hunks(before: string, after: string): Line[] {
  const [old, edited] = [before, after].map((text) => text.split('\n').slice(0, -1)) as [string[], string[]];
  const patch = structuredPatch('', '', before, after, '', '', { context: 2, maxEditLength: MAX_EDITS });
  const whole = [{ newStart: 1, lines: [...old.map((line) => `-${line}`), ...edited.map((line) => `+${line}`)] }];
  return (patch?.hunks ?? whole).flatMap(({ newStart, lines }) => {
    const first = lines.findIndex((line) => !line.startsWith(' '));
    const place = placeOf(lines[first]?.slice(1) ?? '', edited.slice(0, newStart - 1 + first));
    return [
      ...(before === '' ? [] : [[`@@ ${place}`, 'place'] as const]),
      ...lines.map((line): Line => [
        `${line.charAt(0)} ${line.slice(1)}`,
        line.startsWith('+') ? 'added' : line.startsWith('-') ? 'removed' : undefined,
      ]),
    ];
  });
}

/** The keys that enclose a line of YAML, given the lines above it. */
function placeOf(line: string, above: readonly string[]): string {
  const depthOf = (text: string): number => text.search(/[^ -]|$/);
  const keys: string[] = [];
  let depth = depthOf(line);
  for (const text of above.toReversed()) {
    const [, key] = /^[ -]*(\S+):(?: [|>]\S*)?$/.exec(text) ?? [];
    if (key === undefined || depthOf(text) >= depth) continue;
    keys.unshift(key);
    depth = depthOf(text);
  }
  return keys.join('.');
}

function consequenceLines({ action, decorator, objects, restarts, jobs, claims }: ParentChange): Line[] {
  const list = (label: string, names: readonly string[], style?: Style): Line[] =>
    names.length === 0 ? [] : [[`  ${label}: ${names.join(', ')}`, style]];
  // What a decorated object's own controller does is not followed, and nor is what stands in a namespace.
  const isComplete =
    decorator === undefined && !objects.some((one) => one.kind === 'Namespace' && one.action !== 'added');
  const isSafe = isComplete && claims.deleted.length === 0 && (action === 'changed' || action === 'removed');
  return [
    ...(action === 'changed' && (isComplete || restarts.length > 0) ? restartLines(restarts) : []),
    ...list('Jobs run', jobs),
    ...list('PVCs created', claims.created),
    ...list('PVCs kept, with no pod', claims.kept),
    ...(isSafe ? list('PVCs deleted', ['none']) : list('PVCs deleted', claims.deleted, 'removed')),
  ];
}

function restartLines(restarts: readonly Restart[]): Line[] {
  if (restarts.length === 0) return [['  Restarts: nothing']];
  const isOrdered = restarts.some(({ order }) => order > 1);
  return [
    [isOrdered ? '  Restarts, in this order:' : '  Restarts:', 'changed'],
    ...restarts.map(({ order, kind, name, pods, replacedBy }): Line => {
      const move = replacedBy === undefined ? '' : `, moving to ${replacedBy}`;
      return [
        `    ${isOrdered ? `${order}. ` : ''}${kind} ${name} (${pods} ${pods === 1 ? 'pod' : 'pods'}${move})`,
        'changed',
      ];
    }),
  ];
}

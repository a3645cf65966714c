// `redis.config`. A value is tried on one server, then on the rest, and only then written to the file that all start
// from: one that a server refuses would otherwise keep every pod from restarting.
import { configMaps, isRecord, parseOrNothing, sortedEntries } from '../../../kit/index.ts';
import { directiveOf } from '../config/user-config.ts';
import type { Spec } from '../defaults.ts';
import { configMapName } from '../names.ts';
import type { Refusal } from './access-schema.ts';
import { type Acl, CONFIG_NOTE_USER, notesOf } from './acl.ts';
import { DIRECTIVES, isJudgedByRule, isLive } from './directive-table.ts';
import { type Fleet, type FleetInput, idOf, isPreview, type Reached, reached, refusalOf } from './fleet.ts';

/** The key of the ConfigMap that records the accepted values. */
export const ACCEPTED_KEY = 'directives.json';

type Values = ReadonlyMap<string, string>;
/** By pod, the live directives that it has for a time, whatever the spec says. */
export type Overrides = ReadonlyMap<string, Values>;

export interface DirectivesEffect {
  readonly type: 'setDirectives';
  readonly optional: true;
  readonly pod: string;
  /** `id` is what to note once the server has taken `value`. */
  readonly set: readonly { readonly name: string; readonly value: string; readonly id: string }[];
  /** Those that have left the spec. Without a `value`, a live one goes back to the server's own default. */
  readonly unset: readonly { readonly name: string; readonly value?: string }[];
}

export const directiveField = (name: string): string => `spec.redis.config[${name}]`;

/** YAML reads a bare yes or no as a boolean. */
export function wantedDirectives({ redis }: Spec): Values {
  const spelt = (value: string): string => value.replace(/^(?:true|yes)$/i, 'yes').replace(/^(?:false|no)$/i, 'no');
  return new Map(sortedEntries(redis.config ?? {}).map(([name, value]) => [name, spelt(value)]));
}

/** A map of text that an earlier sync wrote into a child. */
export function valuesIn(json: string | undefined): Values {
  const values = parseOrNothing(json);
  const entries = Object.entries(isRecord(values) ? values : {});
  return new Map(entries.filter((entry): entry is [string, string] => typeof entry[1] === 'string'));
}

function storedDirectives({ parent, children }: FleetInput): Values | undefined {
  const configMap = children.get(configMaps, configMapName(parent.metadata.name));
  return configMap && valuesIn(configMap.data?.[ACCEPTED_KEY]);
}

const notesOn = ({ info }: Reached): Values => notesOf(info.acl, CONFIG_NOTE_USER);
const only = (values: Values, test: (name: string) => boolean): Values =>
  new Map([...values].filter(([name]) => test(name)));

export function hasDirectives(acl: Acl | undefined, values: Values): boolean {
  const notes = notesOf(acl, CONFIG_NOTE_USER);
  return [...values].every(([name, value]) => notes.get(name) === idOf(value));
}

/** What `redis.conf` is to hold. */
export function acceptedDirectives(input: FleetInput, fleet: Fleet): Values {
  const [wanted, stored] = [wantedDirectives(input.parent.spec), storedDirectives(input)];
  if (stored === undefined || isPreview(input, fleet)) return wanted;
  const servers = reached(fleet.servers);
  // A new cluster starts with values that no server has seen. If it cannot, it starts without them, and is then asked.
  if (servers.length === 0 && hasNeverStarted(input, fleet)) return only(wanted, isJudgedByRule);
  const entries = [...wanted].flatMap(([name, value]): [string, string][] => {
    const isTaken = servers.length > 0 && servers.every((server) => notesOn(server).get(name) === idOf(value));
    const accepted = isTaken || isJudgedByRule(name) ? value : stored.get(name);
    return accepted === undefined ? [] : [[name, accepted]];
  });
  return new Map(entries);
}

function hasNeverStarted({ parent }: FleetInput, { servers }: Fleet): boolean {
  const statuses = servers.flatMap(({ pod }) => pod?.status?.containerStatuses ?? []);
  const hasCrashed = statuses.some(({ name, restartCount }) => name === 'redis' && restartCount > 0);
  return hasCrashed && parent.status?.redis?.masters === undefined;
}

/** Those that are `live`, or the others. */
export function directiveLines(accepted: Values, live: boolean): string[] {
  return [...only(accepted, (name) => isLive(name) === live)].flatMap(([name, value]) => {
    // The rules of the table admit only plain words, and several are several arguments.
    const isPlain = DIRECTIVES.has(name) ? /^[\w$%. -]+$/.test(value) : /^[\w.-]+$/.test(value);
    const line = `${name} ${isPlain ? value : JSON.stringify(value)}`;
    // Save points add up, until an empty line clears them.
    return name === 'save' && value !== '' ? ['save ""', line] : [line];
  });
}

/**
 * A server may start from the file after a directive has left it, since the kubelet's copy lags. So the file names its
 * own directives, in a comment that `run.sh` makes a note of: a `user` line would not go with an ACL file.
 */
export function startingNote(accepted: Values): string[] {
  const patterns = [...only(accepted, isLive).keys()].map((name) => `~${name}=file`);
  return patterns.length === 0 ? [] : [`# user ${CONFIG_NOTE_USER} off ${patterns.join(' ')}`];
}

/** What a server that starts from `config` has, if that differs from its own default. */
function valueIn(config: string, name: string): string | undefined {
  const values = config
    .split('\n')
    .filter((line) => directiveOf(line) === name)
    .map((line) => line.replace(/^\S+\s*|["']/g, ''));
  if (name === 'client-output-buffer-limit') return [DIRECTIVES.get(name)?.builtIn, ...values].join(' ');
  return name === 'save' ? values.slice(values.lastIndexOf('') + 1).join(' ') : values.at(-1);
}

/** `config` is `redis.conf` without the live directives. */
export function directiveChanges(
  input: FleetInput,
  fleet: Fleet,
  accepted: Values,
  config: string,
  overrides: Overrides = new Map(),
): { effects: DirectivesEffect[]; refusals: Refusal[] } {
  const wanted = only(wantedDirectives(input.parent.spec), (name) => !isJudgedByRule(name));
  const refusalFor = (name: string, value: string): Refusal | undefined =>
    refusalOf(directiveField(name), value, input, fleet);
  const target = [...wanted].flatMap(([name, value]) => {
    const usable = [value, accepted.get(name)].find((one) => one !== undefined && !refusalFor(name, one));
    // Each class of client keeps its limit unless it is named.
    const prefix = name === 'client-output-buffer-limit' ? `${valueIn(config, name) ?? ''} ` : '';
    return usable === undefined ? [] : [{ name, value: prefix + usable, id: idOf(usable) }];
  });
  const servers = reached(fleet.servers).filter(({ isLeaving }) => !isLeaving);
  const first = servers.findLast(({ info }) => info.role !== 'master') ?? servers[0];
  const isProven = ({ name, id }: DirectivesEffect['set'][number]): boolean =>
    servers.some((server) => notesOn(server).get(name) === id);
  const effects = servers.map((server): DirectivesEffect => {
    const notes = notesOn(server);
    const own = overrides.get(server.name) ?? new Map<string, string>();
    const set = [
      ...target.filter((one) => !own.has(one.name) && (server === first || isProven(one))),
      ...[...own].map(([name, value]) => ({ name, value, id: idOf(value) })),
    ].filter(({ name, id }) => notes.get(name) !== id);
    const unset = [...notes.keys()]
      .filter((name) => !own.has(name) && !target.some((one) => one.name === name))
      .map((name) => ({ name, value: valueIn(config, name) }));
    return { type: 'setDirectives', optional: true, pod: server.name, set, unset };
  });
  return {
    effects: effects.filter(({ set, unset }) => set.length + unset.length > 0),
    refusals: [...wanted].flatMap(([name, value]) => refusalFor(name, value) ?? []),
  };
}

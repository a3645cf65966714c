// No message quotes the text of an option: signing keys and tokens are among them.
import {
  type Finding,
  isBelow,
  isProblem,
  jvmOption,
  jvmSize,
  problem,
  quantityValue,
  warning,
} from '../../../kit/index.ts';
import { checksMemory } from '../config/memory.ts';
import { ACK_QUORUM, CACHE_SIZE as CACHE_SIZES, ENSEMBLE, findOption, WRITE_QUORUM } from '../options.ts';
import type { Topology } from '../topology.ts';
import { checkOneLine, optionPath, pravegaPath, type Rule } from './rule.ts';

const RACKS = 'bookkeeper.write.quorum.racks.minimumCount.enable';
const [, CACHE_SIZE] = CACHE_SIZES;
const AUTH_SWITCHES = ['autoScale.controller.connect.security.auth.enable', 'autoScale.authEnabled'] as const;
const CONTROLLER_KEYS = [
  'controller.security.auth.delegationToken.signingKey.basis',
  'controller.auth.tokenSigningKey',
] as const;
const SEGMENT_STORE_KEYS = ['autoScale.security.auth.token.signingKey.basis', 'autoScale.tokenSigningKey'] as const;
const FLAGS_PATH = pravegaPath('segmentStoreJVMOptions');
const LIMITS_PATH = pravegaPath('segmentStoreResources', 'limits');

export const memoryRule = betaOnly(lenientWhenOld(memory));

export const optionRules: readonly Rule[] = [
  singleLines,
  ...[quorums, racks, ...[limits, memory, authentication].map(lenientWhenOld)].map(betaOnly),
];

function betaOnly(rule: Rule): Rule {
  return (topology) => (topology.isAlpha ? [] : rule(topology));
}

/** Manifests for older versions were written before these rules, and run in spite of them. */
function lenientWhenOld(rule: Rule): Rule {
  return (topology) =>
    [...rule(topology)].map((found) =>
      isProblem(found) && isBelow(topology.spec.version, '0.10.0')
        ? warning(found.path, found.message, 'MayNotStart')
        : found,
    );
}

function* singleLines({ options, store, storeField }: Topology): Iterable<Finding> {
  const maps = [
    { entries: options, path: pravegaPath('options') },
    { entries: store.custom?.options ?? {}, path: pravegaPath(storeField, 'custom', 'options') },
  ];
  for (const { entries, path } of maps) {
    for (const [key, value] of Object.entries(entries)) {
      if (!/^[^\s=]+$/.test(key))
        yield problem([...path, key], "the key must not be empty, or hold '=' or white space", 'BadFormat');
      yield* checkOneLine(value, [...path, key], 'JAVA_OPTS');
    }
  }
}

function* quorums({ options }: Topology): Iterable<Finding> {
  const given = [ENSEMBLE, WRITE_QUORUM, ACK_QUORUM].flatMap((keys) => findOption(options, keys) ?? []);
  const malformed = given.filter(({ value }) => !/^\+?\d{1,9}$/.test(value) || Number(value) < 1);
  for (const { key } of malformed) yield problem(optionPath(key), 'must be a whole number of 1 or more', 'OutOfRange');
  if (malformed.length > 0) return;
  for (const [index, { key, value }] of given.entries()) {
    const bound = given[index - 1];
    if (bound === undefined || Number(value) <= Number(bound.value)) continue;
    yield problem(optionPath(key), `${value} is above ${bound.key} (${bound.value})`, 'Inconsistent');
  }
}

function* racks({ options }: Topology): Iterable<Finding> {
  const value = options[RACKS] ?? '';
  if (!['', 'true', 'false'].includes(value))
    yield problem(optionPath(RACKS), 'must be true or false, in lower case', 'BadFormat');
  if (value === 'true' && Number(findOption(options, ENSEMBLE)?.value) === 1) {
    yield problem(optionPath(RACKS), 'must be false with an ensemble of one bookie', 'Inconsistent');
  }
}

function* limits({ segmentStores }: Topology): Iterable<Finding> {
  for (const name of ['cpu', 'memory']) {
    if (segmentStores.resources.limits?.[name] === undefined)
      yield problem([...LIMITS_PATH, name], 'is required', 'Required');
  }
}

function* memory({ spec, pravega, options, segmentStores }: Topology): Iterable<Finding> {
  const flags = pravega.segmentStoreJVMOptions;
  const operands = [
    { name: '-Xmx', path: FLAGS_PATH, text: jvmOption(flags, /^-Xmx=?/) },
    { name: '-XX:MaxDirectMemorySize', path: FLAGS_PATH, text: jvmOption(flags, /^-XX:MaxDirectMemorySize=?/) },
    { name: CACHE_SIZE, path: optionPath(CACHE_SIZE), text: findOption(options, [CACHE_SIZE])?.value },
  ].map((operand) => ({ ...operand, bytes: jvmSize(operand.text ?? '') }));
  for (const { name, path, text, bytes } of operands) {
    if (text !== undefined && bytes === undefined)
      yield problem(path, `${name} must be a size such as 1073741824`, 'BadFormat');
  }
  const missing = operands.filter(({ text }) => text === undefined).map(({ name }) => name);
  // For such a version, Keelhook chooses the sizes that are missing.
  if (missing.length > 0 && !checksMemory(segmentStores, spec.version))
    yield warning(FLAGS_PATH, `memory use cannot be checked without ${missing.join(', ')}`, 'Unchecked');
  yield* memoryFits(
    segmentStores.resources.limits?.memory,
    operands.map(({ bytes }) => bytes),
  );
}

function* memoryFits(limit: string | undefined, [heap, direct, cache]: (bigint | undefined)[]): Iterable<Finding> {
  if (direct === undefined) return;
  if (limit !== undefined && heap !== undefined && quantityValue(limit) <= heap + direct) {
    const needed = `-Xmx plus -XX:MaxDirectMemorySize (${heap + direct} bytes)`;
    yield problem([...LIMITS_PATH, 'memory'], `${limit} must be more than ${needed}`, 'Inconsistent');
  }
  if (cache !== undefined && cache >= direct) {
    yield problem(
      optionPath(CACHE_SIZE),
      `${cache} must be less than -XX:MaxDirectMemorySize (${direct} bytes)`,
      'Inconsistent',
    );
  }
}

function* authentication({ spec, options }: Topology): Iterable<Finding> {
  const isOn = spec.authentication?.enabled === true;
  const switches = AUTH_SWITCHES.flatMap((key) => findOption(options, [key]) ?? []);
  for (const { key, value } of switches) {
    if ((value.toLowerCase() === 'true') === isOn) continue;
    yield problem(optionPath(key), `must be ${isOn}, like spec.authentication.enabled`, 'Inconsistent');
  }
  if (!isOn) return;
  const required = (key: string): Finding => problem(optionPath(key), 'is required with authentication', 'Required');
  if (switches.length === 0) yield required(AUTH_SWITCHES[0]);
  const [ofController, ofSegmentStore] = [
    findOption(options, CONTROLLER_KEYS),
    findOption(options, SEGMENT_STORE_KEYS),
  ];
  if (ofController === undefined) yield required(CONTROLLER_KEYS[0]);
  if (ofSegmentStore === undefined) yield required(SEGMENT_STORE_KEYS[0]);
  if (ofController && ofSegmentStore && ofController.value !== ofSegmentStore.value) {
    yield problem(optionPath(ofSegmentStore.key), `must equal ${ofController.key}`, 'Inconsistent');
  }
}

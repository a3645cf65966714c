// Members and the definitions that they hold. A definition is `<kind> <name>`, with the one setting that histories vary.
import { parse } from 'yaml';
import { KeelhookError } from '#dist/kit/base/errors.js';
import { Refusal } from '#dist/operators/hazelcast/protocol/responses.js';

/** That setting: its field, two values, and where it stands in the file and in a request of the given type. */
export const SETTINGS = {
  ReplicatedMap: {
    ...{ field: 'inMemoryFormat', values: ['OBJECT', 'BINARY'], inFile: ['replicatedmap', 'in-memory-format'] },
    ...{ type: 0x1b0600, inRequest: ({ variable }) => variable[1] },
  },
  MultiMap: {
    ...{ field: 'collectionType', values: ['SET', 'LIST'], inFile: ['multimap', 'value-collection-type'] },
    ...{ type: 0x1b0100, inRequest: ({ variable }) => variable[1] },
  },
  Queue: {
    ...{ field: 'maxSize', values: [0, 100], inFile: ['queue', 'max-size'] },
    ...{ type: 0x1b0b00, inRequest: ({ fixed }) => fixed[2] },
  },
  Topic: {
    ...{ field: 'globalOrderingEnabled', values: [false, true], inFile: ['topic', 'global-ordering-enabled'] },
    ...{ type: 0x1b0700, inRequest: ({ fixed }) => fixed[0] },
  },
  Map: {
    ...{ field: 'backupCount', values: [1, 2], inFile: ['map', 'backup-count'] },
    ...{ type: 0x1b0c00, inRequest: ({ fixed }) => fixed[0] },
  },
};
const [UPDATE_MAP, INSPECT_MAP] = [0x200400, 0x200300];

const files = new Map();

export function definitionsIn(secret) {
  if (secret === undefined) return new Map();
  const text = secret.data['hazelcast.yaml'];
  if (!files.has(text)) {
    const { hazelcast } = parse(Buffer.from(text, 'base64').toString());
    const definitions = Object.entries(SETTINGS).flatMap(([kind, { inFile }]) =>
      Object.entries(hazelcast[inFile[0]] ?? {}).map(([name, entry]) => [`${kind} ${name}`, entry[inFile[1]]]),
    );
    files.set(text, new Map(definitions));
  }
  return files.get(text);
}

export const membersOf = ({ state }) => [...state.members.values()];
export const settingOf = ({ read, sent }, definition) => read.get(definition) ?? sent.get(definition);

/** It reads the Secret, and the others hand it what they were sent. */
export function startMember(world, { metadata: { name } }) {
  const secret = world.api.get('Secret', 'demo');
  if (secret === undefined) return 'ContainerCreating';
  const [elder] = membersOf(world);
  const uuid = `member-${++world.state.ids}`;
  const cluster = elder
    ? { clusterUuid: elder.clusterUuid, sent: new Map(elder.sent) }
    : { clusterUuid: uuid, sent: new Map() };
  if (elder) world.state.moving = 2;
  world.state.members.set(name, { uuid, read: definitionsIn(secret), ...cluster });
  return undefined;
}

/** A member passes what it accepts on to all others. */
function define(world, request) {
  const [kind, { inRequest }] = Object.entries(SETTINGS).find(([, { type }]) => type === request.type);
  const [definition, value] = [`${kind} ${request.variable[0]}`, inRequest(request)];
  world.log(`${definition} is sent with ${value}`);
  if (membersOf(world).some((member) => (settingOf(member, definition) ?? value) !== value)) {
    world.note('a member refuses a definition');
    throw new Refusal('there is another definition of that name');
  }
  for (const member of membersOf(world)) if (!member.read.has(definition)) member.sent.set(definition, value);
}

function reach(call, host) {
  const { world } = call;
  const name = world.api.list('Pod').find(({ status }) => status?.podIP === host)?.metadata.name;
  const member = world.state.members.get(name);
  const ensureOpen = () => {
    if (member === undefined || world.state.members.get(name) !== member)
      throw new KeelhookError('ClusterUnavailable', 'no connection');
  };
  ensureOpen();
  return { member, ensureOpen };
}

/** By call, the members that have told it that the cluster is safe. */
const assurances = new WeakMap();
export const assurancesTo = (call) => assurances.get(call) ?? 0;

/** Partitions move for as many checks as `state.moving` says. */
export function checkHealth(call, { host }) {
  const { world } = call;
  reach(call, host);
  const isSafe = world.state.moving === 0;
  if (isSafe) assurances.set(call, assurancesTo(call) + 1);
  else world.state.moving--;
  if (!isSafe) world.note('a member says that the cluster is not safe');
  return { isSafe, clusterSize: membersOf(world).length };
}

function openMap(member, name) {
  const fixed = Buffer.from(Int32Array.of(0, settingOf(member, `Map ${name}`) ?? 1, 0).buffer);
  return [{ flags: 0, payload: Buffer.concat([Buffer.alloc(13), fixed]) }];
}

export function connect(call, { host }) {
  const { world } = call;
  const { member, ensureOpen } = reach(call, host);
  return {
    member: { uuid: member.uuid, clusterUuid: member.clusterUuid, version: '5.4.0' },
    ask: (request) =>
      call.write(() => {
        ensureOpen();
        if (request.type === INSPECT_MAP) return openMap(member, request.variable[0]);
        return request.type === UPDATE_MAP ? undefined : define(world, request);
      }),
  };
}

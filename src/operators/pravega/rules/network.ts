// Addresses that the image would wait on for ever, and listeners that no Service or probe would find.
import { admissionProblem, type Finding, isBelow, problem } from '../../../kit/index.ts';
import { propertyOf } from '../config/given.ts';
import { CONTROLLER, GRPC_PORT, HEALTH_PORT, MAX_PORT, REST_PORT, SEGMENT_STORE } from '../names.ts';
import { DEFAULT_PORTS, SERVER_PORT } from '../options.ts';
import type { Topology } from '../topology.ts';
import { envPath } from './pods.ts';
import { optionPath, type Rule } from './rule.ts';

export const networkRules: readonly Rule[] = [addresses, controllerPorts, serverPort, healthPort];

const ADDRESSES = 'must be host:port, or several separated by commas, without white space';
const OLD_SERVER_PORT = 'pravegaservice.listeningPort';

const CONTROLLER_LISTENERS = [
  {
    port: GRPC_PORT,
    keys: ['config.controller.server.port', 'controller.service.port', 'controller.service.rpc.listener.port'],
    variable: 'CONTROLLER_SERVER_PORT',
  },
  {
    port: REST_PORT,
    keys: ['controller.service.restPort', 'controller.service.rest.listener.port'],
    variable: 'REST_SERVER_PORT',
  },
];

function* addresses({ spec }: Topology): Iterable<Finding> {
  // It is written into BookKeeper's configuration file, and the images use it unquoted.
  const isSafe = /^\w[\w.:,;/[\]-]*$|^\[[\w.:,;/[\]-]+$/.test(spec.zookeeperUri);
  if (!isSafe) yield problem(['spec', 'zookeeperUri'], ADDRESSES, 'BadFormat');
  for (const field of isSafe ? (['zookeeperUri', 'bookkeeperUri'] as const) : (['bookkeeperUri'] as const)) {
    if (!spec[field] || spec[field].split(',').every(isAwaitable)) continue;
    const cause = 'the image waits for ever on one with no port, a path or an IPv6 address';
    yield admissionProblem(['spec', field], `${ADDRESSES}: ${cause}`, 'BadFormat');
  }
}

function isAwaitable(address: string): boolean {
  const port = Number(/^[\w.-]+:(\d{1,5})$/.exec(address)?.[1]);
  return port >= 1 && port <= MAX_PORT;
}

function* controllerPorts(topology: Topology): Iterable<Finding> {
  const { controllers } = topology;
  for (const { port, keys, variable } of CONTROLLER_LISTENERS) {
    const properties = [...keys, variable].flatMap((key) => propertyOf(topology, CONTROLLER, [key]) ?? []);
    const variables = (controllers.env ?? []).flatMap(({ name, value }, index) =>
      name === variable && value ? [{ value, path: [...envPath(controllers), index, 'value'] }] : [],
    );
    for (const { value, path } of [...properties, ...variables]) {
      if (value === String(port)) continue;
      yield admissionProblem(path, `must be ${port}, the port of the controller's Service and probes`, 'Inconsistent');
    }
  }
}

function* serverPort(topology: Topology): Iterable<Finding> {
  const { isAlpha, ports, spec, store } = topology;
  const isOld = isBelow(spec.version, '0.8.0');
  // In v1beta1 the newer spelling is always set, after the flags.
  const readsNewer = !isOld && (isAlpha || store.custom?.options?.[SERVER_PORT] !== undefined);
  const given = propertyOf(topology, SEGMENT_STORE, [OLD_SERVER_PORT, ...(readsNewer ? [SERVER_PORT] : [])]);
  if (given !== undefined && Number(given.value) !== ports.server) {
    const remedy = isAlpha ? '' : `; the option ${SERVER_PORT} sets that`;
    const message = `must be ${ports.server}, the port of the segment stores' Services${remedy}`;
    yield admissionProblem(given.path, message, 'Inconsistent');
  } else if (given === undefined && isOld && ports.server !== Number(DEFAULT_PORTS[SERVER_PORT])) {
    const message = `is not read before Pravega 0.8.0; give the option ${OLD_SERVER_PORT} the same value`;
    yield admissionProblem(optionPath(SERVER_PORT), message, 'Inconsistent');
  }
}

function* healthPort(topology: Topology): Iterable<Finding> {
  if (isBelow(topology.spec.version, '0.10.0')) return;
  for (const [name, needed] of Object.entries({ port: String(HEALTH_PORT), enable: 'true' })) {
    const given = propertyOf(topology, SEGMENT_STORE, [`pravegaservice.rest.listener.${name}`]);
    if (given === undefined || given.value.toLowerCase() === needed) continue;
    yield admissionProblem(given.path, `must be ${needed}: the segment stores' probes ask there`, 'Inconsistent');
  }
}

// Whether the Service, the probes and the workers can reach a role where its files make it listen.
import { admissionProblem, type Finding, problem, warning } from '../../../kit/index.ts';
import { AUTHENTICATION } from '../config/features.ts';
import { DEFAULT_PORTS, listenersOf, parsePort, portProperty } from '../config/listener.ts';
import { flag, isReference, literal } from '../config/properties.ts';
import { forEachRole, type Role, type Rule, type Topology } from '../topology.ts';
import { quoteValue } from './text.ts';

export const listenerRules: readonly Rule[] = [...[ports, schemes, signIn].map(forEachRole), discovery];

function* ports({ name, config, listener, configPath: path }: Role): Iterable<Finding> {
  const followed = name === 'coordinator' ? listenersOf(config) : [listener];
  for (const scheme of ['http', 'https'] as const) {
    const key = portProperty(scheme);
    const value = config.get(key);
    if (value === undefined || parsePort(value) !== undefined) continue;
    if (!isReference(value)) {
      yield problem(path, `${key} must be a port from 1 to 65535, not ${quoteValue(value)}`, 'OutOfRange');
    } else if (followed.some((used) => used.scheme === scheme)) {
      const message = `${key} is a reference, so probes and the Service assume ${DEFAULT_PORTS[scheme]}`;
      yield warning(path, message, 'Unchecked');
    }
  }
}

function* schemes({ config, listener, configPath: path }: Role): Iterable<Finding> {
  if (listener.scheme === 'https' && /^(?:false)?$/i.test(config.get('http-server.https.enabled') ?? '')) {
    yield warning(path, 'HTTP is off and http-server.https.enabled is not true, so nothing listens', 'MayNotStart');
  }
  const known = listenersOf(config).filter(({ scheme }) => !isReference(config.get(portProperty(scheme)) ?? ''));
  if (known.length === 2 && known.every(({ port }) => port === listener.port)) {
    yield admissionProblem(path, `HTTP and HTTPS cannot both use port ${listener.port}`, 'Inconsistent');
  }
}

/** Presto asks for credentials only over HTTPS. Trino never asks the probes. */
function* signIn({ name, config, configPath }: Role, { distribution }: Topology): Iterable<Finding> {
  if (distribution.server?.guardsNodes === true) return;
  if (flag(config, 'http-server.http.enabled') !== false || !config.get(AUTHENTICATION)) return;
  const consequence =
    name === 'worker'
      ? 'the shutdown request and the probes carry no credentials, so a worker that demands them is stopped without finishing its tasks'
      : 'the probes carry no credentials, so a coordinator that demands them is never ready';
  yield warning(configPath, `with ${AUTHENTICATION}, leave HTTP on: ${consequence}`, 'AvailabilityRisk');
}

/** The URI is not repeated, as it may hold credentials. */
function* discovery({ discoveryHost: name, coordinator, worker }: Topology): Iterable<Finding> {
  const uri = literal(worker.config, 'discovery.uri');
  if (uri === undefined || name === '') return;
  const url = URL.canParse(uri) ? new URL(uri) : undefined;
  const port = Number(url?.port || (url?.protocol === 'https:' ? 443 : 80));
  const isServed = listenersOf(coordinator.config).some((listener) => listener.port === port);
  if (url === undefined || !`${url.hostname}.`.startsWith(`${name}.`) || !isServed) {
    const message = `discovery.uri is not this cluster's coordinator, ${name}:${coordinator.listener.port}`;
    yield warning(worker.configPath, message, 'AvailabilityRisk');
  }
}

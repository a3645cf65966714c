// Settings with which a coordinator seems to ask for credentials, and lets anyone in.
import { type Finding, type Path, problem, warning } from '../../../kit/index.ts';
import { asksForSignIn, AUTHENTICATION, authenticationTypes, MANAGEMENT_USER } from '../config/features.ts';
import { flag, type Properties } from '../config/properties.ts';
import type { Server } from '../distributions/distribution.ts';
import type { Rule, Topology } from '../topology.ts';
import { settingsOf } from './features.ts';

export const signInRules: readonly Rule[] = [signIn];

/** Each opens a coordinator that asks for sign-in, unless it is false. */
const BYPASSES = new Map([
  ['http-server.authentication.allow-insecure-over-http', 'lets anyone run queries over HTTP as any user'],
  ['management.user.https-enabled', 'opens the management endpoints to every client'],
]);

const WEB_UI = 'web-ui.authentication.type';

/** A coordinator that asks for sign-in. */
interface SignIn {
  readonly topology: Topology;
  readonly server: Server;
  /** Its properties, from all of its files. */
  readonly config: Properties;
  readonly pathOf: (key: string) => Path;
  /** What turned sign-in on. */
  readonly path: Path;
}

/** A PrestoDB cluster that sets up sign-in in its own files is left to its owner. */
function* signIn(topology: Topology): Iterable<Finding> {
  const {
    spec,
    coordinator,
    distribution: { server },
  } = topology;
  if (server === undefined || (spec.authentication === undefined && !server.refusesPlainHttp)) return;
  const settings = settingsOf(coordinator);
  const config = new Map(settings.map(({ key, value }) => [key, value]));
  if (spec.authentication === undefined && !asksForSignIn(config)) return;
  const pathOf = (key: string): Path => settings.findLast((found) => found.key === key)?.path ?? coordinator.configPath;
  const path = spec.authentication === undefined ? pathOf(AUTHENTICATION) : ['spec', 'authentication'];
  for (const rule of [bypasses, encryption, httpPort]) yield* rule({ topology, server, config, pathOf, path });
}

function* bypasses({ topology: { spec }, config, pathOf }: SignIn): Iterable<Finding> {
  const types = authenticationTypes(config);
  if (spec.authentication !== undefined && !types.includes('password')) {
    yield problem(
      pathOf(AUTHENTICATION),
      `${AUTHENTICATION} must list PASSWORD for spec.authentication`,
      'Inconsistent',
    );
  } else if (types.includes('insecure')) {
    yield problem(pathOf(AUTHENTICATION), `${AUTHENTICATION} lists insecure, which lets anyone in`, 'Forbidden');
  }
  if (/^(?:fixed|insecure)$/i.test(config.get(WEB_UI) ?? ''))
    yield problem(pathOf(WEB_UI), `${WEB_UI} lets anyone into the web UI, to see and end queries`, 'Forbidden');
  for (const [key, effect] of BYPASSES) {
    if (config.has(key) && flag(config, key) !== false) yield problem(pathOf(key), `${key} ${effect}`, 'Forbidden');
  }
}

function* encryption({ server, config, path }: SignIn): Iterable<Finding> {
  const isForwarded = /^(?:true|accept)$/i.test(config.get(server.forwardedHeaders.property) ?? '');
  if (isForwarded || flag(config, 'http-server.https.enabled') === true) return;
  const message =
    'sign-in needs spec.tls, or spec.forwardedHeaders behind a proxy: over HTTP, nobody is asked for a password';
  yield problem(path, message, 'Inconsistent');
}

function* httpPort({ topology: { spec, coordinator }, server, config, path }: SignIn): Iterable<Finding> {
  const isOpen = coordinator.listener.scheme === 'http' && (!server.refusesPlainHttp || config.has(MANAGEMENT_USER));
  if (isOpen && spec.tls === undefined && spec.serviceType !== 'ClusterIP') {
    const message = `${spec.serviceType} would expose the HTTP port, whose management endpoints need no sign-in; set spec.tls, or use ClusterIP`;
    yield problem(['spec', 'serviceType'], message, 'Forbidden');
  } else if (!server.refusesPlainHttp) {
    const message =
      "PrestoDB's HTTP ports take no query, but the rest of their API needs no sign-in; limit them with a NetworkPolicy";
    yield warning(path, message, 'OpenAccess');
  }
}

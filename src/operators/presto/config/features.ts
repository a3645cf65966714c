// What each optional field, and the distribution itself, adds to a role: properties, files and a volume.
import { quantityValue, type Volume } from '../../../kit/index.ts';
import type { Spec } from '../defaults.ts';
import type { Server } from '../distributions/distribution.ts';
import {
  FEATURE_DIRECTORY,
  KEYSTORE_KEY,
  METRICS_USER,
  nodeSecretName,
  type RoleName,
  SHARED_SECRET_VARIABLE,
  tlsSecretName,
  WORKER_RULES_KEY,
} from '../names.ts';
import { DEFAULT_PASSWORD_KEY, DEFAULT_REFRESH_SECONDS } from '../schema.ts';
import { coordinatorRules } from './access-rules.ts';
import { completeProperties, type Properties } from './properties.ts';

type Values = Readonly<Record<string, string>>;

export interface Feature {
  /** Who asks for it, in messages. */
  readonly owner: string;
  /** For config.properties. The user may repeat a value, but not change it. */
  readonly fixed?: Values;
  /** For config.properties, unless the user has another value. */
  readonly defaults?: Values;
  /** Properties that would undo it. */
  readonly excluded?: readonly string[];
  /** For etc. The user may have none of these names. */
  readonly files?: Values;
  /** Those of `files` that the server rereads. */
  readonly reread?: readonly string[];
  /** Mounted in a directory of its name. Never by `subPath`, which would not follow an edit. */
  readonly volume?: Volume;
}

export interface FeatureContext {
  readonly name: string;
  readonly spec: Spec;
  readonly server: Server;
  readonly role: RoleName;
  /** The user's own config.properties. */
  readonly written: Properties;
}

export const AUTHENTICATION = 'http-server.authentication.type';
export const MANAGEMENT_USER = 'management.user';
export const ACCESS_CONTROL_FILE = 'access-control.properties';
export const FEATURE_FIELDS = [
  ...(['tls', 'authentication', 'accessControl', 'resourceGroups'] as const),
  ...(['forwardedHeaders', 'metrics', 'spill'] as const),
];

/** The other nodes, the probes and Prometheus use HTTP. */
const HTTP_ON = { 'http-server.http.enabled': 'true' };
/** Presto counts the bytes that it writes, and the kubelet the blocks that they take. */
const SPILL_SHARE = 0.9;

export const featurePath = (volume: string, file?: string): string =>
  [FEATURE_DIRECTORY, volume, ...(file === undefined ? [] : [file])].join('/');

export function featuresOf(context: FeatureContext): Feature[] {
  const own = context.role === 'worker' ? [drain] : [tls, passwords, accessControl, resourceGroups, forwardedHeaders];
  return [sharedSecret, ...own, metrics, spill].flatMap((feature) => feature(context) ?? []);
}

/** In lower case. Trino's default, `insecure`, takes a user's name on trust. */
export function authenticationTypes(config: Properties): string[] {
  const types = (config.get(AUTHENTICATION) ?? '').split(',').map((type) => type.trim().toLowerCase());
  return types.filter((type) => type !== '');
}

export function asksForSignIn(config: Properties): boolean {
  return authenticationTypes(config).some((type) => type !== 'insecure');
}

const propertiesFile = (values: Values): string => completeProperties('', values);

function secretVolume(name: string, secretName: string, key: string, path = key): Volume {
  return { name, secret: { secretName, items: [{ key, path }] } };
}

function sharedSecret({ server }: FeatureContext): Feature | undefined {
  if (!server.guardsNodes) return undefined;
  const fixed = { 'internal-communication.shared-secret': `\${ENV:${SHARED_SECRET_VARIABLE}}` };
  return { owner: 'the generated shared secret', fixed };
}

/** Over HTTP a name is taken on trust, so the rules name a user who is known only to the Secret. */
function drain({ name, server }: FeatureContext): Feature | undefined {
  if (!server.guardsNodes) return undefined;
  const control = { 'access-control.name': 'file', 'security.config-file': featurePath('drain', WORKER_RULES_KEY) };
  return {
    owner: "the workers' graceful shutdown",
    excluded: [
      ...['access-control.config-files', MANAGEMENT_USER, AUTHENTICATION],
      ...['pattern', 'file'].map((kind) => `http-server.authentication.insecure.user-mapping.${kind}`),
    ],
    fixed: { 'http-server.authentication.allow-insecure-over-http': 'true' },
    files: { [ACCESS_CONTROL_FILE]: propertiesFile(control) },
    volume: secretVolume('drain', nodeSecretName(name), WORKER_RULES_KEY),
  };
}

function tls({ name, spec }: FeatureContext): Feature | undefined {
  if (spec.tls === undefined) return undefined;
  const keystore = { 'http-server.https.keystore.path': featurePath('tls', KEYSTORE_KEY) };
  return {
    owner: 'spec.tls',
    fixed: { ...HTTP_ON, 'http-server.https.enabled': 'true', ...keystore },
    volume: secretVolume('tls', tlsSecretName(name), KEYSTORE_KEY),
  };
}

function passwords({ spec }: FeatureContext): Feature | undefined {
  if (spec.authentication === undefined) return undefined;
  const { name, key = DEFAULT_PASSWORD_KEY } = spec.authentication.passwordSecret;
  const authenticator = {
    'password-authenticator.name': 'file',
    'file.password-file': featurePath('passwords', DEFAULT_PASSWORD_KEY),
  };
  return {
    owner: 'spec.authentication',
    defaults: { [AUTHENTICATION]: 'PASSWORD' },
    fixed: HTTP_ON,
    excluded: ['password-authenticator.config-files'],
    files: { 'password-authenticator.properties': propertiesFile(authenticator) },
    volume: secretVolume('passwords', name, key, DEFAULT_PASSWORD_KEY),
  };
}

function accessControl({ spec, server }: FeatureContext): Feature | undefined {
  const rules = coordinatorRules(spec, server);
  if (rules === undefined) return undefined;
  const file = 'access-rules.json';
  const control = {
    'access-control.name': 'file',
    'security.config-file': `etc/${file}`,
    'security.refresh-period': `${spec.accessControl?.refreshSeconds ?? DEFAULT_REFRESH_SECONDS}s`,
  };
  return {
    owner: spec.accessControl === undefined ? 'spec.authentication' : 'spec.accessControl',
    excluded: ['access-control.config-files'],
    files: { [ACCESS_CONTROL_FILE]: propertiesFile(control), [file]: rules },
    reread: [file],
  };
}

function resourceGroups({ spec }: FeatureContext): Feature | undefined {
  if (spec.resourceGroups === undefined) return undefined;
  const file = 'resource-groups.json';
  const manager = { 'resource-groups.configuration-manager': 'file', 'resource-groups.config-file': `etc/${file}` };
  return {
    owner: 'spec.resourceGroups',
    files: { 'resource-groups.properties': propertiesFile(manager), [file]: spec.resourceGroups },
  };
}

function forwardedHeaders({ spec, server }: FeatureContext): Feature | undefined {
  if (spec.forwardedHeaders !== true) return undefined;
  return { owner: 'spec.forwardedHeaders', fixed: { [server.forwardedHeaders.property]: 'true' } };
}

/** A coordinator that asks for sign-in takes no name over HTTP, so it is told whose those requests are. */
function metrics({ spec, server, role, written }: FeatureContext): Feature | undefined {
  if (spec.metrics?.enabled !== true || !server.servesMetrics) return undefined;
  const isGuarded = role === 'coordinator' && (spec.authentication !== undefined || asksForSignIn(written));
  return { owner: 'spec.metrics', fixed: { ...HTTP_ON, ...(isGuarded && { [MANAGEMENT_USER]: METRICS_USER }) } };
}

/** The coordinator's properties decide whether queries spill, and it checks the directory too. */
function spill({ spec, server: { spillPrefix } }: FeatureContext): Feature | undefined {
  if (spec.spill === undefined) return undefined;
  const { sizeLimit } = spec.spill;
  const most = `${Math.floor(quantityValue(sizeLimit) * SPILL_SHARE)}B`;
  return {
    owner: 'spec.spill',
    fixed: {
      [`${spillPrefix}spill-enabled`]: 'true',
      [`${spillPrefix}spiller-spill-path`]: featurePath('spill'),
      [`${spillPrefix}max-spill-per-node`]: most,
    },
    defaults: { [`${spillPrefix}query-max-spill-per-node`]: most },
    volume: { name: 'spill', emptyDir: { sizeLimit } },
  };
}

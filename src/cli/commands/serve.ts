import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { type Command, Option } from 'commander';
import { isInCluster, lazyCluster } from '../../cluster/client.ts';
import { KeelhookError } from '../../kit/base/errors.ts';
import { operatorsIn, policiesIn, type Served } from '../../kit/contract/policy.ts';
import type { Cluster } from '../../kit/kube/cluster.ts';
import { CERTIFICATE_DAYS, PORTS } from '../../manifests/target.ts';
import { readCertificates, readRequiredFile, readTls } from '../../pki/pem-files.ts';
import { readTokens } from '../../pki/tokens.ts';
import { batched, createLogger, LOG_LEVELS, type LogLevel, standardError } from '../../server/logger.ts';
import type { Credentials } from '../../server/reload.ts';
import type { Ports, Service, ServiceOptions } from '../../server/service.ts';
import { devBanner } from '../dev-banner.ts';
import { certDirOption, wholeNumber } from '../options.ts';
import { choiceOptions, type SelectionFlags, selectServed, variableOf } from '../selection.ts';
import { LOOPBACK_HOSTS, makeCertificates } from './certs.ts';

interface ServeFlags extends SelectionFlags {
  readonly dev?: boolean;
  readonly host?: string;
  /** Empty when its variable chooses none. */
  readonly port?: number | '';
  readonly plainHttp?: boolean;
  readonly admissionPort: number;
  readonly hookPort: number;
  readonly opsPort: number;
  readonly certDir: string;
  readonly tokenFile?: string;
  readonly admissionClientCa?: string;
  readonly kubeconfig?: string;
  readonly logLevel: LogLevel;
  readonly drainSeconds?: number;
}

type Access = Pick<ServiceOptions, 'host' | 'readCredentials' | 'cluster'>;

/** Whether a flag that has a default was set, on the command line or by its variable. */
type IsGiven = (key: keyof ServeFlags) => boolean;

const DRAIN_SECONDS = 5;
/** What Knative and Cloud Run put into PORT, unless told otherwise. */
const PLATFORM_PORT = '8080';

const parsePort = wholeNumber(0, 65535);

/** In each pod beside a Service named keelhook, the kubelet sets KEELHOOK_PORT to an address like tcp://10.0.0.1:80. */
function parseOnePort(text: string): number | '' {
  const isNoChoice = text === process.env.KEELHOOK_PORT && /^(?:tcp:\/\/|$)/.test(text);
  return isNoChoice ? '' : parsePort(text);
}

export function addServe(program: Command, all: readonly Served[]): void {
  const port = (flag: string, purpose: string, fallback: number): Option =>
    new Option(`${flag} <port>`, `the port for ${purpose}`).default(fallback).argParser(parsePort);
  const options = [
    new Option('--dev', 'loopback only, hooks over plain HTTP with no token, and no cluster'),
    new Option('--host <address>', 'the address to listen on (default: all, IPv4 and IPv6; with --dev, 127.0.0.1)'),
    new Option('--port <port>', 'one port for every route, in place of the three').argParser(parseOnePort),
    new Option('--plain-http', `no TLS, for a platform that ends it; the one port is then $PORT, or ${PLATFORM_PORT}`),
    port('--admission-port', 'admission', PORTS.admission),
    port('--hook-port', 'hooks', PORTS.hooks),
    port('--ops-port', 'health checks and metrics', PORTS.operations),
    certDirOption(),
    new Option('--token-file <path>', 'the bearer tokens for hook calls, one a line; or a directory of such files'),
    new Option('--admission-client-ca <file>', 'answer admission only for a client certificate that this CA signed'),
    new Option('--kubeconfig <file>', "how to reach the cluster (default: the pod's service account)"),
    ...choiceOptions(),
    new Option('--log-level <level>', 'the least severe lines to log').choices(Object.keys(LOG_LEVELS)).default('info'),
    new Option(
      '--drain-seconds <seconds>',
      `how long to serve on after SIGTERM (default: ${DRAIN_SECONDS}; with --dev, 0)`,
    ).argParser(wholeNumber(0, 3600)),
  ];
  const command = program.command('serve').description('answer admission and hook calls');
  for (const option of options) command.addOption(option.env(variableOf(option)));
  command.action((flags: ServeFlags) => {
    // Commander takes a variable's mere presence for true, and KEELHOOK_DEV=false must not open the hooks.
    const isOn = (key: 'dev' | 'plainHttp', variable: string | undefined): boolean =>
      flags[key] === true && (command.getOptionValueSource(key) !== 'env' || /^(?:1|true)$/i.test(variable ?? ''));
    const given = {
      ...flags,
      dev: isOn('dev', process.env.KEELHOOK_DEV),
      plainHttp: isOn('plainHttp', process.env.KEELHOOK_PLAIN_HTTP),
      // A chart writes an empty variable for a file that it has none of.
      kubeconfig: flags.kubeconfig || undefined,
      tokenFile: flags.tokenFile || undefined,
      admissionClientCa: flags.admissionClientCa || undefined,
    };
    const isGiven: IsGiven = (key) => command.getOptionValueSource(key) !== 'default';
    return serve(selectServed(all, flags), given, isGiven, program.version());
  });
}

async function serve(served: readonly Served[], flags: ServeFlags, isGiven: IsGiven, version?: string): Promise<void> {
  const [operators, policies] = [operatorsIn(served), policiesIn(served)];
  const ports = portsFor(flags, isGiven);
  if (flags.admissionClientCa !== undefined && (flags.plainHttp === true || typeof ports === 'number')) {
    const cause = '--admission-client-ca needs a TLS port for admission alone; drop it, or --port and --plain-http';
    throw new KeelhookError('InvalidConfiguration', cause);
  }
  const access = flags.dev === true ? await devAccess(flags) : productionAccess(flags);
  const { startService } = await import('../../server/service.ts');
  const logger = createLogger(flags.logLevel, batched(standardError()));
  const service = await startService({ operators, policies, logger, ports, version, ...access });
  stopOnSignal(service, flags.drainSeconds ?? (flags.dev === true ? 0 : DRAIN_SECONDS));

  const names = {
    kinds: operators.map(({ type }) => type.kind),
    policies: policies.length > 0 ? policies.map(({ definition }) => definition.name) : undefined,
  };
  logger.info({ host: access.host || '*', ports: service.ports, ...names }, 'listening');
  const certDir = flags.plainHttp === true ? undefined : flags.certDir;
  if (certDir === undefined && isGiven('certDir')) logger.warn({}, '--cert-dir has no effect with --plain-http');
  if (flags.dev === true) process.stdout.write(devBanner(operators, access.host, service.ports, certDir));
  else if (access.cluster === undefined && operators.length > 0) {
    logger.warn({}, 'not in a pod and no --kubeconfig: effects are logged, not performed');
  }
}

function portsFor(flags: ServeFlags, isGiven: IsGiven): Ports | number {
  const isSeparate = (['admissionPort', 'hookPort', 'opsPort'] as const).some(isGiven);
  if (typeof flags.port === 'number') {
    if (!isSeparate) return flags.port;
    const cause = '--port serves every route; drop it, or --admission-port, --hook-port and --ops-port';
    throw new KeelhookError('InvalidConfiguration', cause);
  }
  if (isSeparate || flags.plainHttp !== true) {
    return { admission: flags.admissionPort, hooks: flags.hookPort, operations: flags.opsPort };
  }
  try {
    return parsePort(process.env.PORT || PLATFORM_PORT);
  } catch {
    throw new KeelhookError('InvalidConfiguration', 'the variable PORT must be a whole number from 0 to 65535');
  }
}

/** Hooks take no token here, so nothing else may reach them, and they may reach nothing. */
async function devAccess(flags: ServeFlags): Promise<Access> {
  const { host = '127.0.0.1', certDir, tokenFile, kubeconfig } = flags;
  if (!LOOPBACK_HOSTS.includes(host) && !/^127(?:\.\d+){3}$/.test(host)) {
    throw new KeelhookError('InvalidConfiguration', '--dev serves hooks with no token, so --host must be loopback');
  }
  if (tokenFile !== undefined || kubeconfig !== undefined) {
    throw new KeelhookError(
      'InvalidConfiguration',
      '--dev uses no token and no cluster; drop it, or --token-file and --kubeconfig',
    );
  }
  if (flags.plainHttp !== true && !existsSync(join(certDir, 'tls.crt'))) {
    await makeCertificates(certDir, [...new Set([...LOOPBACK_HOSTS, host])], CERTIFICATE_DAYS);
  }
  return { host, readCredentials: () => ({ ...readTransport(flags), tokens: 'none' }) };
}

function productionAccess(flags: ServeFlags): Access {
  // With an empty host, Node.js takes every address of the families that the machine has.
  const { host = '', tokenFile, kubeconfig } = flags;
  if (tokenFile === undefined) {
    throw new KeelhookError('InvalidConfiguration', '--token-file is required; to try Keelhook without one, use --dev');
  }
  const readCredentials = (): Credentials => ({ ...readTransport(flags), tokens: readTokens(tokenFile) });
  return { host, readCredentials, cluster: clusterFor(kubeconfig) };
}

function readTransport({ plainHttp, certDir, admissionClientCa: path }: ServeFlags): Omit<Credentials, 'tokens'> {
  if (plainHttp === true) return {};
  return { tls: readTls(certDir), clientCa: path === undefined ? undefined : readCertificates(path, 'client CA') };
}

function clusterFor(kubeconfig: string | undefined): Cluster | undefined {
  // It is parsed on first use, but a wrong path should not wait until then.
  if (kubeconfig !== undefined) readRequiredFile(kubeconfig, 'kubeconfig');
  return kubeconfig !== undefined || isInCluster() ? lazyCluster(kubeconfig) : undefined;
}

/** A second signal of the same kind ends the process at once. */
function stopOnSignal(service: Service, drainSeconds: number): void {
  process.once('SIGTERM', () => void service.stop(drainSeconds));
  process.once('SIGINT', () => void service.stop(0));
}

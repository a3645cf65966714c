import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { type Command, Option } from 'commander';
import { isInCluster, lazyCluster } from '../../cluster/client.ts';
import { KeelhookError } from '../../kit/base/errors.ts';
import type { Operator } from '../../kit/contract/operator.ts';
import type { Served } from '../../kit/contract/policy.ts';
import type { Cluster } from '../../kit/kube/cluster.ts';
import { CERTIFICATE_DAYS, PORTS } from '../../manifests/target.ts';
import { readCertificates, readRequiredFile, readTls } from '../../pki/pem-files.ts';
import { readTokens } from '../../pki/tokens.ts';
import type { Credentials } from '../../server/reload.ts';
import type { Service, ServiceOptions } from '../../server/service.ts';
import { devBanner } from '../dev-banner.ts';
import { certDirOption, wholeNumber } from '../options.ts';
import { choiceOptions, type SelectionFlags, selectOperators, variableOf } from '../selection.ts';
import { LOOPBACK_HOSTS, makeCertificates } from './certs.ts';

interface ServeFlags extends SelectionFlags {
  readonly dev?: boolean;
  readonly host?: string;
  readonly admissionPort: number;
  readonly hookPort: number;
  readonly opsPort: number;
  readonly certDir: string;
  readonly tokenFile?: string;
  readonly admissionClientCa?: string;
  readonly kubeconfig?: string;
  readonly logLevel: string;
  readonly drainSeconds?: number;
}

type Access = Pick<ServiceOptions, 'host' | 'readCredentials' | 'cluster'>;

const LOG_LEVELS = ['trace', 'debug', 'info', 'warn', 'error', 'fatal', 'silent'];
const DRAIN_SECONDS = 5;

export function addServe(program: Command, all: readonly Served[]): void {
  const port = (flag: string, purpose: string, fallback: number): Option =>
    new Option(`${flag} <port>`, `the port for ${purpose}`).default(fallback).argParser(wholeNumber(0, 65535));
  const options = [
    new Option('--dev', 'loopback only, hooks over plain HTTP with no token, and no cluster'),
    new Option('--host <address>', 'the address to listen on (default: 0.0.0.0; with --dev, 127.0.0.1)'),
    port('--admission-port', 'admission', PORTS.admission),
    port('--hook-port', 'hooks', PORTS.hooks),
    port('--ops-port', 'health checks and metrics', PORTS.operations),
    certDirOption(),
    new Option('--token-file <path>', 'the bearer tokens for hook calls, one a line; or a directory of such files'),
    new Option('--admission-client-ca <file>', 'answer admission only for a client certificate that this CA signed'),
    new Option('--kubeconfig <file>', "how to reach the cluster (default: the pod's service account)"),
    ...choiceOptions(),
    new Option('--log-level <level>', 'the least severe lines to log').choices(LOG_LEVELS).default('info'),
    new Option(
      '--drain-seconds <seconds>',
      `how long to serve on after SIGTERM (default: ${DRAIN_SECONDS}; with --dev, 0)`,
    ).argParser(wholeNumber(0, 3600)),
  ];
  const command = program.command('serve').description('answer admission and hook calls');
  for (const option of options) command.addOption(option.env(variableOf(option)));
  command.action((flags: ServeFlags) => {
    // Commander takes the variable's mere presence for true, and KEELHOOK_DEV=false must not open the hooks.
    const isOff =
      command.getOptionValueSource('dev') === 'env' && !/^(?:1|true)$/i.test(process.env.KEELHOOK_DEV ?? '');
    // A chart writes an empty variable for a file that it has none of.
    const files = {
      kubeconfig: flags.kubeconfig || undefined,
      tokenFile: flags.tokenFile || undefined,
      admissionClientCa: flags.admissionClientCa || undefined,
    };
    return serve(selectOperators(all, flags), { ...flags, ...files, dev: flags.dev === true && !isOff });
  });
}

async function serve(operators: readonly Operator[], flags: ServeFlags): Promise<void> {
  const access = flags.dev === true ? await devAccess(flags) : productionAccess(flags);
  const { createLogger, startService } = await import('../../server/service.ts');
  const logger = createLogger(flags.logLevel);
  const ports = { admission: flags.admissionPort, hooks: flags.hookPort, operations: flags.opsPort };
  const service = await startService({ operators, logger, ports, ...access });
  stopOnSignal(service, flags.drainSeconds ?? (flags.dev === true ? 0 : DRAIN_SECONDS));

  logger.info({ host: access.host, ports: service.ports, kinds: operators.map(({ type }) => type.kind) }, 'listening');
  if (flags.dev === true) process.stdout.write(devBanner(operators, access.host, service.ports, flags.certDir));
  else if (access.cluster === undefined)
    logger.warn('not in a pod and no --kubeconfig: effects are logged, not performed');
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
  if (!existsSync(join(certDir, 'tls.crt'))) {
    await makeCertificates(certDir, [...new Set([...LOOPBACK_HOSTS, host])], CERTIFICATE_DAYS);
  }
  return { host, readCredentials: () => ({ ...readTransport(flags), tokens: 'none' }) };
}

function productionAccess(flags: ServeFlags): Access {
  const { host = '0.0.0.0', tokenFile, kubeconfig } = flags;
  if (tokenFile === undefined) {
    throw new KeelhookError('InvalidConfiguration', '--token-file is required; to try Keelhook without one, use --dev');
  }
  const readCredentials = (): Credentials => ({ ...readTransport(flags), tokens: readTokens(tokenFile) });
  return { host, readCredentials, cluster: clusterFor(kubeconfig) };
}

function readTransport({ certDir, admissionClientCa: path }: ServeFlags): Omit<Credentials, 'tokens'> {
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

import { existsSync, writeFileSync } from 'node:fs';
import { isIP } from 'node:net';
import { join } from 'node:path';
import { type Command, InvalidArgumentError } from 'commander';
import { KeelhookError, safeMessage } from '../../kit/base/errors.ts';
import { formats } from '../../kit/schema/formats.ts';
import { CERTIFICATE_DAYS, SERVICE_NAME, serviceHost, TLS_SECRET, TOKEN_SECRET } from '../../manifests/target.ts';
import { certDirOption, commaList, namespaceOption, wholeNumber } from '../options.ts';

export const LOOPBACK_HOSTS = ['localhost', '127.0.0.1', '::1'];

interface CertFlags {
  readonly certDir: string;
  readonly namespace: string;
  readonly host?: string[];
  readonly days: number;
}

export function addCerts(program: Command): void {
  program
    .command('certs')
    .summary('make a CA, a serving certificate and a token')
    .description('Makes a certificate for the Service and for loopback. Run again, it renews that and keeps the rest.')
    .addOption(certDirOption())
    .addOption(namespaceOption())
    .option('--host <names>', 'further DNS names or IP addresses, separated by commas', parseHosts)
    .option('--days <days>', 'how long the serving certificate is valid', wholeNumber(1, 3650), CERTIFICATE_DAYS)
    .action(async ({ certDir, namespace, host = [], days }: CertFlags) => {
      const hosts = [...new Set([serviceHost(namespace), `${SERVICE_NAME}.${namespace}`, ...LOOPBACK_HOSTS, ...host])];
      await makeCertificates(certDir, hosts, days, namespace);
      process.stdout.write(`${join(certDir, 'tls.crt')} is valid for ${days} days, for ${hosts.join(', ')}\n`);
    });
}

/** With a namespace, also the kustomization that makes the Secrets there. */
export async function makeCertificates(
  directory: string,
  hosts: readonly string[],
  days: number,
  namespace?: string,
): Promise<void> {
  const { writeCertificates, writeToken } = await import('../../pki/certificate-files.ts');
  try {
    await writeCertificates(directory, hosts, days);
    await writeToken(directory);
    const path = join(directory, 'kustomization.yaml');
    if (namespace !== undefined && !existsSync(path)) writeFileSync(path, kustomization(namespace));
  } catch (error) {
    if (error instanceof KeelhookError) throw error;
    throw new KeelhookError('InvalidConfiguration', `cannot write certificates to ${directory}: ${safeMessage(error)}`);
  }
}

function kustomization(namespace: string): string {
  return `# The two Secrets of an installation, from the files that "keelhook certs" writes here.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: '${namespace}'
generatorOptions:
  disableNameSuffixHash: true
secretGenerator:
  - name: ${TLS_SECRET}
    files: [ca.crt, tls.crt, tls.key]
  - name: ${TOKEN_SECRET}
    files: [token]
`;
}

function parseHosts(text: string, earlier: string[] | undefined): string[] {
  const hosts = commaList(text.toLowerCase(), earlier);
  if (hosts.every((host) => isIP(host) !== 0 || formats.objectName.test(host.replace(/^\*\./, '')))) return hosts;
  throw new InvalidArgumentError('Each must be a DNS name or an IP address.');
}

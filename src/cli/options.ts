import { InvalidArgumentError, Option } from 'commander';
import { formats } from '../kit/schema/formats.ts';
import { DEFAULT_NAMESPACE } from '../manifests/target.ts';

export function wholeNumber(minimum: number, maximum: number): (text: string) => number {
  return (text) => {
    const value = /^\d+$/.test(text) ? Number(text) : NaN;
    if (value >= minimum && value <= maximum) return value;
    throw new InvalidArgumentError(`It must be a whole number from ${minimum} to ${maximum}.`);
  };
}

export function commaList(text: string, earlier: readonly string[] = []): string[] {
  return [...earlier, ...text.split(',').map((item) => item.trim())];
}

export function namespaceOption(): Option {
  return new Option('-n, --namespace <name>', 'where Keelhook is installed')
    .default(DEFAULT_NAMESPACE)
    .argParser(inFormat('dnsLabel'));
}

/** For the commands that read manifests. As to kubectl, an empty name is none. */
export function manifestNamespaceOption(): Option {
  const description = 'the namespace of a manifest that names none (default: "default")';
  return new Option('-n, --namespace <name>', description).argParser((text) => text && inFormat('dnsLabel')(text));
}

export function metacontrollerNamespaceOption(note = ''): Option {
  const description = `the one namespace that may call the hooks; policies exempt it${note}`;
  return new Option('--metacontroller-namespace <name>', description).argParser(inFormat('dnsLabel'));
}

export function imageOption(): Option {
  return new Option('--image <image>', "Keelhook's own image, as built from its Dockerfile").argParser(
    inFormat('image'),
  );
}

export function inFormat(name: keyof typeof formats): (text: string) => string {
  return (text) => {
    if (!formats[name].test(text)) throw new InvalidArgumentError(`It must be ${formats[name].expected}.`);
    return text;
  };
}

export function certDirOption(): Option {
  return new Option('--cert-dir <directory>', 'holds tls.crt, tls.key and ca.crt')
    .default('certs')
    .env('KEELHOOK_CERT_DIR');
}

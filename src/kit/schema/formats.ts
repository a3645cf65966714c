import { isIP } from 'node:net';
import { problem, type Problem } from '../base/findings.ts';
import type { Path } from '../base/json.ts';
import { compareQuantities, isQuantity } from '../kube/quantity.ts';

interface Format {
  readonly test: (text: string) => boolean;
  /** Completes "must be ...". */
  readonly expected: string;
}

const DNS_LABEL = /^[a-z0-9](?:[-a-z0-9]*[a-z0-9])?$/;
const DNS_NAME = /^[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*$/;
const LABEL_TEXT = /^[A-Za-z0-9](?:[-\w.]{0,61}[A-Za-z0-9])?$/;

function isDnsLabel(text: string): boolean {
  return text.length <= 63 && DNS_LABEL.test(text);
}

function isObjectName(text: string): boolean {
  return text.length <= 253 && DNS_NAME.test(text);
}

/** Roles and their bindings take any name that stays one segment of a URL, such as `system:node`. */
export function isNameFor({ apiVersion }: { readonly apiVersion: string }, name: string): boolean {
  const isRbac = apiVersion.startsWith('rbac.authorization.k8s.io/');
  return isRbac ? /^(?!\.\.?$)[^/%]+$/.test(name) : isObjectName(name);
}

function isLabelKey(text: string): boolean {
  const slash = text.indexOf('/');
  return (slash < 0 || isObjectName(text.slice(0, slash))) && LABEL_TEXT.test(text.slice(slash + 1));
}

function isCidr(text: string): boolean {
  const [, address = '', bits] = /^([^/%]+)\/(0|[1-9]\d{0,2})$/.exec(text) ?? [];
  return isIP(address) !== 0 && Number(bits) <= (isIP(address) === 4 ? 32 : 128);
}

const LABEL_RULE = "at most 63 letters, digits, '-', '_' or '.', with a letter or digit at each end";

/** The shapes of text that Kubernetes itself insists on. The webhook checks them; the CRD leaves them out. */
export const formats = {
  quantity: {
    test: (text) => isQuantity(text) && (!text.startsWith('-') || compareQuantities(text, '0') === 0),
    expected: 'a quantity of zero or more, such as 500m, 2 or 4Gi',
  },
  objectName: {
    test: isObjectName,
    expected: "at most 253 lower-case letters, digits, '-' or '.', with a letter or digit at each end",
  },
  dnsLabel: {
    test: isDnsLabel,
    expected: "at most 63 lower-case letters, digits or '-', with a letter or digit at each end",
  },
  serviceName: {
    test: (text) => isDnsLabel(text) && /^[a-z]/.test(text),
    expected: "a DNS-1035 label: at most 63 lower-case letters, digits or '-', from a letter to a letter or digit",
  },
  labelKey: { test: isLabelKey, expected: `${LABEL_RULE}, after an optional prefix such as example.com/` },
  labelValue: { test: (text) => text === '' || LABEL_TEXT.test(text), expected: `empty, or ${LABEL_RULE}` },
  annotationKey: {
    test: (text) => isLabelKey(text.replace(/[A-Z]/g, 'a')),
    expected: `${LABEL_RULE}, after an optional prefix such as example.com/`,
  },
  fileName: {
    test: (text) => /^[-\w.]{1,253}$/.test(text) && text !== '.' && !text.startsWith('..'),
    expected: "at most 253 letters, digits, '-', '_' or '.'; not '.', and not starting with '..'",
  },
  sysctlName: {
    test: (text) => text.length <= 253 && /^[a-z0-9]+(?:[-_./][a-z0-9]+)*$/.test(text),
    expected: 'a name such as net.core.somaxconn',
  },
  sysctlValue: { test: (text) => /^[ -~]+$/.test(text), expected: 'printable ASCII, and not empty' },
  envName: { test: (text) => /^[ -<>-~]+$/.test(text), expected: "printable ASCII without '='" },
  image: { test: (text) => /^[!-~]+$/.test(text), expected: 'an image reference, without white space' },
  cidr: { test: isCidr, expected: 'a range of addresses, such as 10.0.0.0/8 or fd00::/64' },
} as const satisfies Record<string, Format>;

export type FormatName = keyof typeof formats;

/** The formats as ajv, and the code that it generates, take them. */
export const formatTests = Object.fromEntries(Object.entries(formats).map(([name, { test }]) => [name, test]));

/** For a value that no schema has checked. `lead` starts the message. */
export function checkFormat(value: unknown, format: FormatName, path: Path, lead = 'must be'): Problem[] {
  const { test, expected } = formats[format];
  return typeof value === 'string' && test(value) ? [] : [problem(path, `${lead} ${expected}`, 'BadFormat')];
}

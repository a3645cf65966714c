// The fields for TLS, users and directives, which are the same in every mode.
import { field, type Static } from '../../../kit/index.ts';

export const DEFAULT_GRACE_SECONDS = 3600;
const MAX_GRACE_SECONDS = 30 * 24 * 3600;

const secretKey = {
  name: field.string('A Secret in this namespace.', { format: 'objectName' }),
  key: field.string('Its key.', { format: 'fileName' }),
};

const tls = field.block('TLS, on port 6380 of servers and 26380 of sentinels.', {
  secretName: field.string('A Secret in this namespace with tls.crt, tls.key and ca.crt, as cert-manager writes it.', {
    format: 'objectName',
  }),
  ...field.optional({
    allowPlaintext: field.boolean(
      'Whether ports 6379 and 26379 stay open. Default: false for a new cluster, and true when tls is added to an existing one.',
    ),
    requireClientCertificate: field.boolean(
      'Whether clients must present a certificate that ca.crt has signed. Default: false.',
    ),
  }),
});

const user = field.block('One user.', {
  name: field.string('Its name. It cannot be default, or start with keelhook.', { minLength: 1 }),
  passwordSecret: field.block('Where its password is.', secretKey),
  rules: field.string('What it may do, in the words of ACL SETUSER, such as "~shop:* +@read +@write".'),
});

export const accessFields = {
  passwordSecret: field.block('Where the password of the user default is, for servers and sentinels alike.', secretKey),
  passwordGracePeriodSeconds: field.integer(
    `How long a password still works after it was replaced. Default: ${DEFAULT_GRACE_SECONDS}.`,
    0,
    MAX_GRACE_SECONDS,
  ),
  users: field.list('ACL users. On sentinels, each may only look up the servers.', user, { keyedBy: 'name' }),
  defaultUser: field.block(
    'The user default, which is that of clients that give no name.',
    field.optional({ enabled: field.boolean('Whether anyone can sign in as it. Default: true.') }),
  ),
  tls,
};

export const configField = field.map(
  'Directives of redis.conf, by name. Most are set on the running servers; the others are rolled out.',
  field.text('Its value.'),
);

const passwords = field.block("One user's passwords.", {
  ...field.optional({
    current: field.string('An id that changes with the password, and tells nothing about it.'),
    previous: field.list(
      'The replaced passwords that still work.',
      field.block('One password.', {
        id: field.string('Its id.'),
        validUntil: field.string('When it stops working.'),
      }),
    ),
  }),
});

const refusal = field.block('One value.', {
  field: field.string('The field that holds it.'),
  valueId: field.string('An id that changes with the value.'),
  serverId: field.string('The run id of the server that refused it. It is tried again once that has restarted.'),
  message: field.string("The server's answer."),
});

export const accessStatusFields = field.optional({
  tls: field.block('TLS as the pods have it. Absent if none has.', {
    serving: field.boolean('Whether every pod has its TLS port open.'),
    replication: field.boolean('Whether replicas and sentinels use TLS.'),
    plaintext: field.boolean('Whether any pod may have its plain port open.'),
    ...field.optional({ notAfter: field.string('When the certificate that every pod has loaded expires.') }),
  }),
  passwords: field.map('The passwords, by user.', passwords),
  passwordSource: field.choice(
    "Where the password of the user default comes from. Kept is one that has left the user's ConfigMap unseen.",
    ['None', 'Spec', 'ConfigMap', 'Kept'],
  ),
  refused: field.list('The directives and ACL rules that a server has refused.', refusal),
});

export type TlsSpec = Static<typeof tls>;
export type UserSpec = Static<typeof user>;
export type UserPasswords = Static<typeof passwords>;
export type Refusal = Static<typeof refusal>;

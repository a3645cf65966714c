import type { Distribution } from './distribution.ts';

const ATTACH_SELF = '-Djdk.attach.allowAttachSelf=true';

/** Hive and Iceberg fail without these on Java 17. */
const OPENED_PACKAGES = [
  'java.security.jgss/sun.security.krb5',
  ...[
    ...['java.io', 'java.lang', 'java.lang.ref', 'java.lang.reflect', 'java.net', 'java.nio', 'java.security'],
    ...['java.text', 'java.util', 'java.util.concurrent', 'java.util.concurrent.atomic', 'java.util.regex'],
    ...['javax.security.auth', 'javax.security.auth.login', 'jdk.internal.loader', 'sun.security.action'],
  ].map((name) => `java.base/${name}`),
];

const PRESTO = {
  product: 'Presto',
  releaseInTag: /^0\.(\d{3})(?!\d)/,
  startedTest: (request: string) => `${request} | grep -q '"starting":false'`,
  memory: { queryShare: 0.1, hasTotal: true },
};

/** The original operator's kind of image. */
export const legacy: Distribution = { ...PRESTO, repositories: [], etc: '/usr/lib/presto/etc', pullPolicy: 'Always' };

export const prestodb: Distribution = {
  ...PRESTO,
  repositories: ['prestodb/presto'],
  etc: '/opt/presto-server/etc',
  server: {
    // Not the image's entry point: some versions of it write to etc, and some do not pass SIGTERM on.
    launcher: ['/opt/presto-server/bin/launcher', 'run'],
    dataDirectory: '/var/lib/presto/data',
    jvmOptions: [
      '-server',
      '-XX:+UseG1GC',
      '-XX:+ExplicitGCInvokesConcurrent',
      '-XX:+ExitOnOutOfMemoryError',
      ATTACH_SELF,
      ...OPENED_PACKAGES.map((name) => `--add-opens=${name}=ALL-UNNAMED`),
    ],
    neededJvmOptions: [ATTACH_SELF],
    discovery: { 'discovery-server.enabled': 'true' },
    guardsNodes: false,
    refusesPlainHttp: false,
    reloadsCertificate: false,
    servesMetrics: false,
    // Leaving such a file out of the hash would restart the pods that already have one.
    rereadsEtc: false,
    spillPrefix: 'experimental.',
    forwardedHeaders: { property: 'http-server.authentication.allow-forwarded-https', since: 288 },
    ruleLists: ['catalogs', 'schemas', 'principals'],
    propertyAdvice: (key) =>
      key === 'spill-enabled' || key === 'spiller-spill-path'
        ? `PrestoDB knows ${key} only as experimental.${key}, and will not start`
        : undefined,
  },
};

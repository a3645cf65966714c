// Whether the API server, Metacontroller and the pods agree on the credentials.
import { CREDENTIALS_PARAMETER } from '../../manifests/controller.ts';
import { serviceHost } from '../../manifests/target.ts';
import { daysLeft, isTrusted, RENEWAL_DAYS, servingProblem } from '../../pki/certificate-checks.ts';
import { describe, isHelms } from '../resources.ts';
import { caution, type Diagnoses, type Diagnosis, type DoctorContext, failure, ok, some } from './check.ts';

/** cert-manager renews its 90-day certificates with 30 days left. */
const CERT_MANAGER_WARNING_DAYS = 14;
const RELOAD = 'Run "keelhook install". If you installed from manifests, restart Metacontroller instead';

export function checkCertificate(context: DoctorContext): Diagnoses {
  const {
    credentials: { serving, isCertManagers, names },
    namespace,
    now,
  } = context;
  const renew = isCertManagers
    ? `See why cert-manager has not renewed it: kubectl -n ${namespace} describe certificates`
    : isHelms(context.deployment)
      ? 'Run "helm upgrade", which renews one that the chart made. Renew any other yourself'
      : 'Run "keelhook install", which makes a new one';
  const cause = servingProblem(serving, serviceHost(namespace));
  if (cause !== undefined) return failure(`the Secret ${names.tls} ${cause}`, renew);
  const days = daysLeft(serving.certificate, now);
  if (days < 0) return failure(`the certificate expired ${Math.floor(-days)} days ago`, renew);
  const expiry = `the certificate expires in ${Math.floor(days)} days`;
  const isDue = days < (isCertManagers ? CERT_MANAGER_WARNING_DAYS : RENEWAL_DAYS);
  const problems = [...(isDue ? [caution(expiry, renew)] : []), ...replicaProblems(context)];
  return problems.length > 0 ? problems : ok(expiry);
}

function replicaProblems({ replicas, namespace, now }: DoctorContext): Diagnosis[] {
  const remedy = `Read its log, or restart it: kubectl -n ${namespace} rollout restart deployment/keelhook`;
  const hasExpired = gauge(replicas, 'keelhook_certificate_expiry_timestamp_seconds').some(
    (time) => time * 1000 < now.getTime(),
  );
  if (hasExpired) return [failure('a pod still serves an expired certificate', remedy)];
  const isStuck = gauge(replicas, 'keelhook_credentials_unreadable').includes(1);
  return isStuck ? [failure('a pod cannot read its credentials, and goes on with older ones', remedy)] : [];
}

export function checkAuthority({ credentials, webhooks, now }: DoctorContext): Diagnoses {
  const { serving, trusted, isCertManagers } = credentials;
  const remedy = isCertManagers
    ? "See that cert-manager's cainjector runs"
    : 'Run "keelhook install", which puts the right CA there';
  const isWrong = (bundle: string): boolean => !isTrusted(serving.certificate, bundle, now);
  const wrong = webhooks
    .filter(({ webhooks: own = [] }) =>
      own.some(({ clientConfig }) => isWrong(Buffer.from(clientConfig.caBundle ?? '', 'base64').toString())),
    )
    .map(describe);
  const places = [...wrong, ...(isWrong(trusted) ? [`ca.crt of the Secret ${credentials.names.tls}`] : [])];
  const problems = places.map((place) =>
    failure(`wrong CA in ${place}: it did not sign the certificate, or has expired`, remedy),
  );
  return problems.length > 0
    ? problems
    : ok('the webhooks and Metacontroller are given the CA that signed the certificate');
}

export function checkToken({ credentials, controllers, replicas }: DoctorContext): Diagnoses {
  if (credentials.token === '') {
    return failure(
      `the Secret ${credentials.names.token} holds no token`,
      'Run "keelhook install", or create the Secret',
    );
  }
  if (/\s/.test(credentials.token)) {
    const remedy = 'Leave one in the key "token", and put any other under a key of its own';
    return failure('wrong token: Metacontroller would send several words as one', remedy);
  }
  const stale = controllers.filter(({ spec }) => {
    const id = new URLSearchParams(spec.hooks.sync.webhook.url.split('?')[1]).get(CREDENTIALS_PARAMETER);
    return id !== null && id !== credentials.id;
  });
  if (stale.length > 0) {
    const names = some(stale.map(({ metadata }) => metadata.name));
    return failure(
      `Metacontroller holds a wrong token or CA: the Secrets changed after it read them for ${names}`,
      'Run "keelhook install"',
    );
  }
  const last = (outcome: string): number =>
    Math.max(0, ...gauge(replicas, `keelhook_token_${outcome}_timestamp_seconds`));
  if (last('refused') > last('accepted')) return failure('the last hook call had a wrong token', RELOAD);
  if (replicas.includes(undefined)) {
    return caution(
      'the pods could not be asked whether they refuse it',
      'Let the API server reach their port 8080, and grant yourself pods/proxy',
    );
  }
  return ok(last('accepted') > 0 ? 'the last hook call had a right token' : 'no hook call has been refused');
}

function gauge(replicas: DoctorContext['replicas'], name: string): number[] {
  return replicas.flatMap((gauges) => gauges?.get(name) ?? []);
}

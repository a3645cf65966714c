// A bucket or a PVC, as rclone is told of it.
import {
  type Env,
  type Finding,
  type Path,
  problem,
  unexpanded,
  type Volume,
  type VolumeMount,
  warning,
} from '../../../kit/index.ts';
import type { S3, Storage } from './schema.ts';

const CLAIM_PATH = '/mnt/backups';
const CA_PATH = '/etc/storage-ca';

/** One backup's folder, or one file. */
export interface Location {
  readonly storage: Storage;
  readonly path: string;
}

export function storageIn({ s3, claimName }: Storage = {}): Storage | undefined {
  if (s3 !== undefined) return { s3 };
  return claimName === undefined ? undefined : { claimName };
}

const joined = (...parts: (string | undefined)[]): string =>
  parts
    .flatMap((part) => part?.split('/') ?? [])
    .filter(Boolean)
    .join('/');

export function urlOf({ storage: { s3, claimName }, path }: Location): string {
  return s3 === undefined ? `pvc://${joined(claimName, path)}` : `s3://${joined(s3.bucket, s3.prefix, path)}`;
}

export interface StorageAccess {
  /** `LOCATION` is what to hand to rclone. */
  readonly env: Env;
  readonly volumes: Volume[];
  readonly mounts: VolumeMount[];
}

export function accessTo({ storage: { s3, claimName = '' }, path }: Location, readOnly: boolean): StorageAccess {
  if (s3 === undefined) {
    return {
      env: variables({ LOCATION: `${CLAIM_PATH}/${joined(path)}` }),
      volumes: [{ name: 'backups', persistentVolumeClaim: { claimName, readOnly } }],
      mounts: [{ name: 'backups', mountPath: CLAIM_PATH, readOnly }],
    };
  }
  const env = [...variables({ LOCATION: `:s3:${joined(s3.bucket, s3.prefix, path)}` }), ...bucketEnv(s3)];
  if (s3.caSecret === undefined) return { env, volumes: [], mounts: [] };
  const { name: secretName, key } = s3.caSecret;
  return {
    env: [...env, ...variables({ RCLONE_CA_CERT: `${CA_PATH}/ca.crt` })],
    volumes: [{ name: 'storage-ca', secret: { secretName, items: [{ key, path: 'ca.crt' }] } }],
    mounts: [{ name: 'storage-ca', mountPath: CA_PATH, readOnly: true }],
  };
}

export function variables(values: Readonly<Record<string, string | number | boolean | undefined>>): Env {
  return Object.entries(values).flatMap(([name, value]) =>
    value === undefined ? [] : [{ name, value: unexpanded(String(value)) }],
  );
}

/** The endpoint and the keys are always given, so that rclone looks for neither, least of all in a node's metadata. */
function bucketEnv({ endpoint, region = '', forcePathStyle, credentialsSecret: name }: S3): Env {
  const secret = (variable: string, key: string, optional?: true): Env[number] => ({
    name: `RCLONE_S3_${variable}`,
    valueFrom: { secretKeyRef: { name, key, optional } },
  });
  return [
    ...variables({
      RCLONE_S3_PROVIDER: endpoint === undefined ? 'AWS' : 'Other',
      RCLONE_S3_ENDPOINT: endpoint ?? `https://s3.${region}.amazonaws.com${region.startsWith('cn-') ? '.cn' : ''}`,
      RCLONE_S3_REGION: region || undefined,
      RCLONE_S3_FORCE_PATH_STYLE: forcePathStyle ?? endpoint !== undefined,
      RCLONE_S3_NO_CHECK_BUCKET: true,
      RCLONE_S3_ENV_AUTH: false,
      AWS_EC2_METADATA_DISABLED: true,
    }),
    secret('ACCESS_KEY_ID', 'AWS_ACCESS_KEY_ID'),
    secret('SECRET_ACCESS_KEY', 'AWS_SECRET_ACCESS_KEY'),
    secret('SESSION_TOKEN', 'AWS_SESSION_TOKEN', true),
  ];
}

export function* checkStorage({ s3, claimName }: Storage, path: Path): Iterable<Finding> {
  if (s3 === undefined) return;
  const at = (key: keyof S3): Path => [...path, 's3', key];
  if (claimName !== undefined) yield problem([...path, 'claimName'], 'cannot be set together with s3', 'Forbidden');
  if (!/^[a-z\d][-\w.]{1,253}[a-z\d]$/i.test(s3.bucket)) {
    yield problem(at('bucket'), "must be a bucket's name alone; a folder goes in prefix", 'BadFormat');
  }
  yield* checkPath(s3.prefix, at('prefix'));
  if (s3.region !== undefined && !/^[-\w]{1,64}$/.test(s3.region)) {
    yield problem(at('region'), 'must be a name such as eu-west-1', 'BadFormat');
  }
  if (s3.endpoint !== undefined) yield* checkEndpoint(s3.endpoint, at('endpoint'));
  else if (s3.region === undefined) yield problem(at('endpoint'), "is required, or else Amazon's region", 'Required');
  if (s3.caSecret !== undefined && s3.endpoint?.startsWith('http:') === true) {
    yield warning(at('caSecret'), 'has no effect, as the endpoint does not use TLS', 'NoEffect');
  }
}

function* checkEndpoint(endpoint: string, path: Path): Iterable<Finding> {
  if (!/^https?:\/\/[-\w.:[\]]+(?:\/[-\w./]*)?$/.test(endpoint) || !URL.canParse(endpoint)) {
    yield problem(path, 'must be a URL such as https://s3.example.com, without a login or a query', 'BadFormat');
  } else if (endpoint.startsWith('http:')) {
    yield warning(path, 'does not use TLS, so the dumps travel in the clear', 'ExposedSecret');
  }
}

const MAX_PATH_LENGTH = 512;

export function isPlainPath(text: string): boolean {
  return text.length <= MAX_PATH_LENGTH && /^[-\w.=+@/]*$/.test(text) && !/(?:^|\/)\.\.?(?:\/|$)/.test(text);
}

export function* checkPath(text: string | undefined, path: Path): Iterable<Finding> {
  if (text === undefined || isPlainPath(text)) return;
  const rule = `at most ${MAX_PATH_LENGTH} letters, digits or any of -_.=+@/, with no folder named . or ..`;
  yield problem(path, `must be ${rule}`, 'BadFormat');
}

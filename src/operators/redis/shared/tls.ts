// Pods do not mount the user's Secret, but a copy that moves towards it one step at a time. The scripts load each
// change and note that in the ACL. Pods that are one step apart can still talk, so a step waits for the one before.
import { hash } from 'node:crypto';
import {
  type PatchEffect,
  patchObject,
  pods,
  type Secret,
  secrets,
  type Service,
  type SyncInput,
  timestamp,
} from '../../../kit/index.ts';
import type { Spec } from '../defaults.ts';
import { labelsOf, PORTS, TLS_PORTS, TLS_REFRESH_ANNOTATION, tlsSecretName } from '../names.ts';
import type { Status } from '../schema.ts';
import { notesOf, TLS_NOTE_USER } from './acl.ts';
import { canBeTrustedTogether, type Credentials, expiryOf, faultOf, rootOf } from './certificates.ts';
import {
  bytesIn,
  encoded,
  type Fleet,
  type FleetInput,
  isMounted,
  mounts,
  type Obstacle,
  type Process,
  runningIn,
} from './fleet.ts';

/** `listening`: both ports are open. `linked`: replicas and sentinels use TLS too. `only`: the plain port is closed. */
const STAGES = ['listening', 'linked', 'only'] as const;
type Stage = (typeof STAGES)[number];

interface Setup extends Credentials {
  readonly stage: Stage;
  readonly requiresClientCertificate: boolean;
}

export interface Tls {
  /** Whether the pod template has it. */
  readonly isWanted: boolean;
  /** What the copy is to hold. `undefined` when there is to be none. */
  readonly setup: Setup | undefined;
  readonly isChanging: boolean;
  /** The port on which every replica should follow its master. `undefined` while some pod would still undo that. */
  readonly linkPort: number | undefined;
  readonly obstacle: Obstacle | undefined;
  readonly status: Status['tls'];
  readonly effects: readonly PatchEffect[];
}

const KEYS = { cert: 'tls.crt', key: 'tls.key', ca: 'ca.crt' } as const;
/** The files of the copy, in the order in which the scripts digest them. The key changes only with the certificate. */
export const DIGESTED_FILES = ['stage', 'client-certificates', KEYS.cert, KEYS.ca] as const;

function credentialsIn(secret: Secret | undefined): Credentials | undefined {
  const [cert, key, ca] = Object.values(KEYS).map((name) => bytesIn(secret, name)?.toString());
  return cert && key && ca ? { cert, key, ca } : undefined;
}

const stageNamed = (name: string | undefined): Stage | undefined => STAGES.find((stage) => stage === name?.trim());

function storedSetup({ parent, children }: SyncInput): Setup | undefined {
  const secret = children.get(secrets, tlsSecretName(parent.metadata.name));
  const [credentials, stage] = [credentialsIn(secret), stageNamed(bytesIn(secret, 'stage')?.toString())];
  const requiresClientCertificate = bytesIn(secret, 'client-certificates')?.toString().trim() === 'yes';
  return credentials && stage && { ...credentials, stage, requiresClientCertificate };
}

function filesOf({ cert, key, ca, stage, requiresClientCertificate }: Setup): Record<string, string> {
  const settings = { stage: `${stage}\n`, 'client-certificates': requiresClientCertificate ? 'yes\n' : 'no\n' };
  return { [KEYS.ca]: ca, [KEYS.cert]: cert, [KEYS.key]: key, ...settings };
}

function digestOf(setup: Setup): string {
  const files = filesOf(setup);
  return hash('sha256', DIGESTED_FILES.map((name) => files[name]).join('')).slice(0, 16);
}

export function tlsSecret(cluster: string, setup: Setup): Secret {
  const metadata = { name: tlsSecretName(cluster), labels: labelsOf(cluster, 'redis') };
  return { apiVersion: 'v1', kind: 'Secret', metadata, data: encoded(filesOf(setup)) };
}

/** For Keelhook's own connections. The user's Secret stands in for a copy that was deleted. */
export function credentialsOf(input: SyncInput<Spec>): Credentials | undefined {
  const { tls } = input.parent.spec;
  return storedSetup(input) ?? (tls && credentialsIn(input.related.get(secrets, tls.secretName)));
}

const portAt = (stage: Stage = 'listening'): number => (stage === 'listening' ? PORTS : TLS_PORTS).redis;

/** The port to give with a master's address. */
export const linkPortOf = (input: SyncInput): number => portAt(storedSetup(input)?.stage);

/** Sentinel names one port to all its clients, so that stays the plain one for as long as plain clients are allowed. */
function wantedStage({ mode, tls, sentinel }: Spec): Stage {
  if (tls === undefined) return 'listening';
  if (tls.allowPlaintext !== true) return 'only';
  return mode === 'replica' && sentinel.replicas > 0 ? 'listening' : 'linked';
}

/** What the spec asks for, with the last good certificate if the user's Secret has none. */
function wantedSetup({ parent, related, now }: FleetInput, stored?: Setup): { wanted?: Setup; obstacle?: Obstacle } {
  const { tls } = parent.spec;
  const stage = wantedStage(parent.spec);
  const kept = stored && { ...stored, stage };
  if (tls === undefined) return { wanted: kept };
  const credentials = credentialsIn(related.get(secrets, tls.secretName));
  if (credentials === undefined) {
    const missing = Object.values(KEYS).filter((key) => !bytesIn(related.get(secrets, tls.secretName), key)?.length);
    const message = `Not found: key ${missing.join(', ')} of Secret ${tls.secretName}`;
    return { wanted: kept, obstacle: { reason: 'SecretMissing', message } };
  }
  const requiresClientCertificate = tls.requireClientCertificate === true;
  // The cluster bus always asks for one.
  const fault = faultOf(credentials, requiresClientCertificate || parent.spec.mode === 'cluster', now);
  if (fault === undefined) return { wanted: { ...credentials, stage, requiresClientCertificate } };
  return { wanted: kept, obstacle: { reason: 'CertificateInvalid', message: `Secret ${tls.secretName}: ${fault}` } };
}

function nextSetup(stored: Setup, wanted: Setup, isSettled: boolean, now: Date): Setup {
  if (stored.requiresClientCertificate && !wanted.requiresClientCertificate)
    return { ...stored, requiresClientCertificate: false };
  if (stored.cert !== wanted.cert) return withNextCertificate(stored, wanted, isSettled, now);
  if (!isSettled) return stored;
  const [from, to] = [STAGES.indexOf(stored.stage), STAGES.indexOf(wanted.stage)];
  return { ...wanted, stage: STAGES[from + Math.sign(to - from)] ?? wanted.stage };
}

/** Every pod trusts a new authority before any presents its certificate. A mere renewal waits for no pod. */
function withNextCertificate(stored: Setup, wanted: Setup, isSettled: boolean, now: Date): Setup {
  const { cert, key, ca } = wanted;
  const [present, next] = [rootOf(stored, now), rootOf({ cert, ca: stored.ca }, now)];
  if (present === undefined) return { ...stored, cert, key, ca };
  if (next !== undefined) return isSettled || next.raw.equals(present.raw) ? { ...stored, cert, key } : stored;
  return canBeTrustedTogether(stored, wanted, now)
    ? { ...stored, ca: `${stored.ca}\n${ca}` }
    : { ...stored, cert, key, ca };
}

const noteOf = ({ info }: Process, name: 'digest' | 'stage'): string | undefined =>
  notesOf(info?.acl, TLS_NOTE_USER).get(name);

/** How far the pods have got with the stored copy. */
interface Progress {
  readonly running: readonly Process[];
  readonly isInTemplate: boolean;
  /** Every pod, and every pod to come, has the volume. */
  readonly isEverywhere: boolean;
  /** Every running pod that has the volume has loaded it. */
  readonly isLoaded: boolean;
  readonly isSettled: boolean;
}

function progressOf(fleet: Fleet, secret: string, stored: Setup | undefined): Progress {
  const running = runningIn(fleet);
  const owners = [
    ...[...fleet.servers, ...fleet.sentinels].flatMap(({ pod }) => pod ?? []),
    ...[...fleet.serverSets, ...fleet.sentinelSets].map(({ spec }) => spec?.template),
  ];
  const digest = stored && digestOf(stored);
  const isLoaded = running.every((member) => !mounts(member.pod, secret) || noteOf(member, 'digest') === digest);
  const port = portAt(stored?.stage);
  const isSettled = isLoaded && running.every(({ info }) => (info?.followsPort ?? port) === port);
  const isInTemplate = fleet.serverSets.some((set) => mounts(set.spec?.template, secret));
  return { running, isInTemplate, isEverywhere: owners.every((owner) => mounts(owner, secret)), isLoaded, isSettled };
}

function advance(stored: Setup | undefined, wanted: Setup, progress: Progress, now: Date): Setup {
  const { running, isEverywhere, isSettled } = progress;
  if (running.length === 0) return wanted;
  const noted = running.map((member) => stageNamed(noteOf(member, 'stage'))).find(Boolean);
  const next = stored ? nextSetup(stored, wanted, isSettled, now) : { ...wanted, stage: noted ?? wanted.stage };
  return isEverywhere ? next : { ...next, stage: 'listening' };
}

const hasReached = (setup: Setup, stored: Setup | undefined, { running, isSettled }: Progress): boolean =>
  running.length === 0 || (isSettled && stored !== undefined && digestOf(stored) === digestOf(setup));

function isInNextTemplate(
  { tls }: Spec,
  wanted: Setup | undefined,
  stored: Setup | undefined,
  progress: Progress,
): boolean {
  const { running, isInTemplate, isSettled } = progress;
  if (running.length === 0) return tls !== undefined;
  // New pods wait for a certificate, but pods that run are not replaced by ones that would.
  if (tls !== undefined) return wanted !== undefined || isInTemplate;
  return isInTemplate && stored !== undefined && !(stored.stage === 'listening' && isSettled);
}

export function tlsOf(input: FleetInput, fleet: Fleet): Tls {
  const { metadata, spec, status } = input.parent;
  const secret = tlsSecretName(metadata.name);
  const stored = storedSetup(input);
  const { wanted, obstacle } = wantedSetup(input, stored);
  const progress = progressOf(fleet, secret, stored);
  const isWanted = isInNextTemplate(spec, wanted, stored, progress);
  const isKept = wanted !== undefined && (isWanted || isMounted(fleet, secret));
  const setup = isKept ? advance(stored, wanted, progress, input.now) : undefined;
  return {
    isWanted,
    setup,
    isChanging: isKept && !hasReached(wanted, stored, progress),
    linkPort: progress.isLoaded ? portAt(stored?.stage) : undefined,
    obstacle,
    status: setup && statusOf(setup, stored, progress, status?.tls),
    effects: stored === undefined ? [] : refreshEffects(progress.running, secret, digestOf(stored)),
  };
}

/** While a step is under way, it claims only what holds both before and after. */
function statusOf(setup: Setup, stored: Setup | undefined, progress: Progress, before: Status['tls']): Status['tls'] {
  const { isEverywhere } = progress;
  const expiry = expiryOf(setup);
  const now = {
    serving: isEverywhere,
    replication: setup.stage !== 'listening',
    plaintext: setup.stage !== 'only',
    notAfter: expiry && timestamp(expiry),
  };
  if (hasReached(setup, stored, progress)) return now;
  return {
    serving: isEverywhere && (now.replication || before?.serving === true),
    replication: now.replication && before?.replication === true,
    plaintext: now.plaintext || before?.plaintext !== false,
    notAfter: before?.notAfter,
  };
}

/** The kubelet would otherwise take up to a minute or so, and another time on each node. */
function refreshEffects(running: readonly Process[], secret: string, digest: string): PatchEffect[] {
  const change = { merge: { metadata: { annotations: { [TLS_REFRESH_ANNOTATION]: digest } } } };
  return running
    .filter((member) => !member.isLeaving && mounts(member.pod, secret) && noteOf(member, 'digest') !== digest)
    .flatMap(({ pod }) =>
      pod === undefined || pod.metadata.annotations?.[TLS_REFRESH_ANNOTATION] === digest ? [] : pod,
    )
    .map((pod) => ({ ...patchObject(pods, pod, change), optional: true }));
}

export interface TlsPorts {
  readonly isWanted: boolean;
  readonly setup: Pick<Setup, 'stage'> | undefined;
}

/** Once the plain port is closed, the TLS port takes over its node port. */
export function withTlsPorts(service: Service, { isWanted, setup }: TlsPorts): Service {
  const [plain] = service.spec?.ports ?? [];
  if (!isWanted || plain === undefined) return service;
  const port = TLS_PORTS[plain.port === PORTS.redis ? 'redis' : 'sentinel'];
  const secure = { name: 'tls', protocol: 'TCP', port, targetPort: port };
  const isClosed = setup === undefined || setup.stage === 'only';
  return { ...service, spec: { ...service.spec, ports: isClosed ? [{ ...plain, ...secure }] : [plain, secure] } };
}

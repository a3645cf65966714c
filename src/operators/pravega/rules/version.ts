import {
  admissionProblem,
  type Finding,
  isBelow,
  minorSeries,
  type Path,
  problem,
  trueCondition,
  warning,
} from '../../../kit/index.ts';
import { ROLLING_BACK, storedFailure, UPGRADING } from '../conditions.ts';
import { tagOf } from '../defaults.ts';
import type { Image } from '../fields/schema.ts';
import { isVersion } from '../names.ts';
import type { Topology } from '../topology.ts';
import type { Rule } from './rule.ts';

const PATH = ['spec', 'version'];

export const versionRules: readonly Rule[] = [supportedVersion, imageTags];

function* supportedVersion({ spec: { version }, isAlpha }: Topology): Iterable<Finding> {
  if (!isVersion(version)) {
    yield problem(
      PATH,
      'must be an image tag that starts with three numbers, such as 0.11.0 or 0.5.0-002',
      'BadFormat',
    );
  } else if (/^v?(?:\d+\.){0,2}\d{16}/.test(version)) {
    yield admissionProblem(PATH, 'has a number that is too long to be compared', 'OutOfRange');
  } else if (isAlpha && !isBelow(version, '0.9.0')) {
    const cause = "later images run Java 11, which refuses v1alpha1's JVM flags; use v1beta1 with a bookkeeperUri";
    yield problem(PATH, `must be below 0.9.0: ${cause}`, 'NotSupported');
  }
}

function* imageTags({ spec, pravega, bookkeeper }: Topology): Iterable<Finding> {
  const message = 'has no effect; images are tagged with spec.version';
  const pathIn = (part: string, image: Image | undefined): Path => [
    ...['spec', part, 'image'],
    ...(image?.tag ? ['tag'] : ['imageSpec', 'tag']),
  ];
  if ((tagOf(pravega.image) ?? spec.version) !== spec.version)
    yield warning(pathIn('pravega', pravega.image), message, 'NoEffect');
  if (tagOf(bookkeeper.image) !== undefined) yield warning(pathIn('bookkeeper', bookkeeper.image), message, 'NoEffect');
}

export function* versionChange(topology: Topology, old: Topology): Iterable<Finding> {
  const { version } = topology.spec;
  if (version === old.spec.version) return;
  const refusal = refusalOf(version, old);
  const running = old.parent.status?.versionHistory?.at(-1) ?? version;
  if (refusal !== undefined) yield problem(PATH, refusal, 'Forbidden');
  else if (isVersion(version) && version !== running && !isBelow(running, version)) {
    const message = `has the same numbers as the running version, ${running}, so a downgrade would go unnoticed`;
    yield warning(PATH, message, 'Unchecked');
  }
}

function refusalOf(version: string, { parent: { status = {} }, isAlpha }: Topology): string | undefined {
  const { currentVersion = '', versionHistory = [] } = status;
  const last = versionHistory.at(-1);
  if (trueCondition(status, UPGRADING)) return 'cannot change during an upgrade';
  if (trueCondition(status, ROLLING_BACK)) return 'cannot change during a rollback';
  if (last === undefined || !isVersion(version)) return undefined;
  if (storedFailure(status, 'UpgradeFailed')) {
    return version === last ? undefined : `can only return to ${last}, since the upgrade failed`;
  }
  if (isBelow(version, currentVersion)) return `cannot go below the running version, ${currentVersion}`;
  const series = minorSeries(currentVersion);
  const leavesSeries = isAlpha && isBelow(currentVersion, '0.5.0') && minorSeries(version) !== series;
  return leavesSeries ? `must stay at ${series}.x: versions before 0.5.0 cannot be upgraded further` : undefined;
}

// Whether the server of a new image can read the data. A replica gets that as a dump too, so no rollout gets round it.
import { type Finding, isBelow, minorSeries, parseImage, problem, warning } from '../../../kit/index.ts';
import type { RedisCluster } from '../defaults.ts';

type Product = 'redis' | 'valkey';

export interface Release {
  readonly product: Product;
  /** Such as `7.2`, or `7` for the latest of that series. */
  readonly series: string;
}

/** The format that each known series writes. It reads its product's earlier ones too. */
const FORMATS: Readonly<Record<Product, Readonly<Record<string, number>>>> = {
  redis: { '7.0': 10, '7.2': 11, '7.4': 12, '8.6': 13, '8.8': 14 },
  valkey: { '7.2': 11, '8.0': 11, '8.1': 11, '9.0': 80, '9.1': 80 },
};
/** After this one the two products went their own ways. */
const LAST_COMMON_FORMAT = 11;

/** Only an image of that very name is taken at its word. Another's tag may count anything. */
function releaseOfImage(image: string): Release | undefined {
  const { repository, tag = '' } = parseImage(image);
  return releaseOf(repository.split('/').at(-1), tag);
}

function releaseOf(product: string | undefined, version = ''): Release | undefined {
  const series = minorSeries(version);
  return (product === 'redis' || product === 'valkey') && series !== '' ? { product, series } : undefined;
}

/** The format of the latest known series that is not after this one. `undefined` for one before them all. */
function formatOf({ product, series }: Release): number | undefined {
  const isReached = (known: string): boolean => known.startsWith(`${series}.`) || !isBelow(series, known);
  return Object.entries(FORMATS[product]).findLast(([known]) => isReached(known))?.[1];
}

/** `undefined` when the table cannot tell. */
export function canRead(reader: Release, writer: Release): boolean | undefined {
  const [own, format] = [formatOf(reader), formatOf(writer)];
  if (own === undefined || format === undefined) return undefined;
  const isKnown = ({ product, series }: Release): boolean => Object.hasOwn(FORMATS[product], series);
  const isShared = reader.product === writer.product || format <= LAST_COMMON_FORMAT;
  if (isShared && format <= own) return isKnown(writer) ? true : undefined;
  // No later Redis 7 will come, so the tag `7` is known too.
  const isFinal = reader.product === 'redis' && reader.series === '7';
  return isKnown(reader) || isFinal ? false : undefined;
}

const nameOf = ({ product, series }: Release): string => `${product === 'redis' ? 'Redis' : 'Valkey'} ${series}`;
const VERSION_CHECK = 'rdb-version-check';
const PATH = ['spec', 'redis', 'image'];

/** Denies by what the master was seen to run, so that an upgrade which has not reached it can always be taken back. */
export function* checkImageChange({ spec: { redis } }: RedisCluster, old: RedisCluster): Iterable<Finding> {
  const oldImage = old.spec.redis.image;
  if (redis.image === oldImage) return;
  const [reader, named] = [redis.image, oldImage].map(releaseOfImage);
  const [product, version] = old.status?.serverVersion?.split(' ') ?? [];
  const running = releaseOf(product, version);
  const unreadable = [running, named].find((writer) => reader && writer && canRead(reader, writer) === false);
  if (reader === undefined || unreadable === undefined) {
    yield* checkTags(redis.image, oldImage, reader, named ?? running);
    return;
  }
  const fault = `${nameOf(reader)} cannot read the dumps of ${nameOf(unreadable)}`;
  const isRelaxed = reader.product === 'valkey' && redis.config?.[VERSION_CHECK] === 'relaxed';
  const remedy =
    reader.product === 'valkey' ? `; to have it try, set ${VERSION_CHECK} to relaxed in spec.redis.config` : '';
  if (isRelaxed) yield warning(PATH, `${fault} for certain; with ${VERSION_CHECK} relaxed it tries`, 'DataRisk');
  else if (unreadable === running) yield problem(PATH, `${fault}, which holds the data${remedy}`, 'Forbidden');
  else yield warning(PATH, `${fault}; a server that has run that version will not start`, 'DataRisk');
}

function* checkTags(image: string, oldImage: string, reader?: Release, writer?: Release): Iterable<Finding> {
  const [to = '', from = ''] = [image, oldImage].map((either) => minorSeries(parseImage(either).tag ?? ''));
  if (reader && writer && reader.product !== writer.product) {
    const message = `${nameOf(reader)} may be unable to read the dumps of ${nameOf(writer)}`;
    if (canRead(reader, writer) !== true) yield warning(PATH, message, 'DataRisk');
    return;
  }
  // A tag such as `7` is the latest of its series.
  if (isBelow(to, from) && !from.startsWith(`${to}.`)) {
    yield warning(PATH, "is a downgrade; an older server may be unable to read a newer one's data", 'DataRisk');
  }
}

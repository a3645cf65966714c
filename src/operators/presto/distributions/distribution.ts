import { parseImage } from '../../../kit/index.ts';
import type { RoleName } from '../names.ts';

/** All that differs between the kinds of image. `spec.layout` chooses one. */
export interface Distribution {
  /** Its name in messages. */
  readonly product: string;
  /** Those of its official images. */
  readonly repositories: readonly string[];
  /** Finds the number of the release in a tag. */
  readonly releaseInTag: RegExp;
  readonly etc: string;
  readonly pullPolicy?: 'Always';
  /** A shell command that passes when `request` prints that the server has started. */
  readonly startedTest: (request: string) => string;
  readonly memory: MemoryModel;
  /** Absent for an image that we know nothing about: it gets its own command, and the user's files as written. */
  readonly server?: Server;
}

export interface MemoryModel {
  /** The default of `query.max-memory-per-node`, as a share of the heap. */
  readonly queryShare: number;
  /** Whether it has `query.max-total-memory-per-node`. */
  readonly hasTotal: boolean;
  /** The first release that takes a share of the heap, such as `30%`. */
  readonly percentagesSince?: number;
}

export interface Server {
  readonly launcher: readonly string[];
  readonly dataDirectory: string;
  /** The uid that has a name in the image's /etc/passwd. */
  readonly account?: number;
  /** For a role with no jvm.config of its own. */
  readonly jvmOptions: readonly string[];
  readonly neededJvmOptions: readonly string[];
  /** What the coordinator needs to keep the list of nodes. */
  readonly discovery: Readonly<Record<string, string>>;
  /** Whether nodes prove themselves with a shared secret, and take a shutdown request only from a user whom a rule allows. */
  readonly guardsNodes: boolean;
  /** Whether it refuses plain HTTP once clients sign in. Otherwise an access rule has to. */
  readonly refusesPlainHttp: boolean;
  readonly reloadsCertificate: boolean;
  readonly servesMetrics: boolean;
  /** Whether its pods outlive an edit of a file in etcConfig that it rereads. */
  readonly rereadsEtc: boolean;
  readonly spillPrefix: string;
  readonly forwardedHeaders: { readonly property: string; readonly since: number };
  /** The lists that a file of access rules may have. */
  readonly ruleLists: readonly string[];
  /** The first release in which a resource group needs no `softMemoryLimit`. */
  readonly optionalGroupMemorySince?: number;
  /** Why a role may not start with this key in config.properties. */
  readonly propertyAdvice: (key: string, release: number, role: RoleName) => string | undefined;
  /** Connectors that it knows under another name. */
  readonly renamedConnectors?: ReadonlyMap<string, string>;
  readonly releaseAdvice?: (release: number) => string | undefined;
}

/** From any registry or mirror. */
export function isImageOf(image: string, { repositories }: Distribution): boolean {
  const path = `/${parseImage(image).repository}`;
  return repositories.some((repository) => path.endsWith(`/${repository}`));
}

/** An image whose tag does not say counts as the newest. */
export function releaseOf(image: string, { releaseInTag }: Distribution): number {
  return Number(releaseInTag.exec(parseImage(image).tag ?? '')?.[1] ?? Infinity);
}

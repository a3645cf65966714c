// `podOverrides`: whatever a user wants in a role's pods that no other field covers.
import type { TUnsafe } from '@sinclair/typebox';
import { parseOrNothing } from '../../base/exact-json.ts';
import { type Finding, isProblem, warning } from '../../base/findings.ts';
import { isRecord, type JsonRecord, listAt, type Path, replacedAt, valueAt } from '../../base/json.ts';
import { KUBECTL_LAST_APPLIED } from '../../kube/last-applied.ts';
import type { KubeObject } from '../../kube/objects.ts';
import type { PodTemplate } from '../../kube/resources.ts';
import * as field from '../../schema/field.ts';
import { mergeTemplate, placeIn } from './merge.ts';
import { checkAdded, checkKept, type PodNeeds } from './own-parts.ts';
import { checkTemplate } from './rules.ts';

export type { PodNeeds };

/** A strategic merge patch. Nothing may be assumed of its content. */
export type PodOverrides = JsonRecord;

/** Opaque, as a pod's whole schema for each role would multiply the size of the CRDs. */
export function podOverridesField(pods: string, restarts = true): TUnsafe<PodOverrides> {
  const description =
    `A pod template, with metadata and spec, that is merged into that of ${pods} as kubectl patch merges.` +
    (restarts ? ' A change restarts them.' : '');
  return { ...field.opaque<PodOverrides>(description), keepsNulls: true };
}

/** Without overrides, the template itself. */
export function withPodOverrides(template: PodTemplate, overrides: PodOverrides | undefined): PodTemplate {
  return overrides === undefined ? template : withProjectionDefaults(mergeTemplate(template, overrides).template);
}

/** Metacontroller replaces a list of sources whole, so it must already hold what the API server would add. */
function withProjectionDefaults(template: JsonRecord): PodTemplate {
  let result: unknown = template;
  const fill = (path: Path, defaults: JsonRecord): void => {
    const given = valueAt(result, path);
    if (isRecord(given)) result = replacedAt(result, path, { ...defaults, ...given });
  };
  for (const volume of listAt(template, ['spec', 'volumes']).keys()) {
    const sources = ['spec', 'volumes', volume, 'projected', 'sources'];
    for (const source of listAt(template, sources).keys()) {
      fill([...sources, source, 'serviceAccountToken'], { expirationSeconds: 3600 });
      const items = [...sources, source, 'downwardAPI', 'items'];
      for (const item of listAt(template, items).keys()) {
        fill([...items, item, 'fieldRef'], { apiVersion: 'v1' });
        fill([...items, item, 'resourceFieldRef'], { divisor: '0' });
      }
    }
  }
  return result as PodTemplate;
}

/** Finding a place in the overrides takes a search, and an answer shows no more than this. */
const MAX_FINDINGS = 100;

/** Judges the overrides at `path` in `parent`, if there are any. `build` makes the template without them. */
export function* checkPodOverrides(
  parent: KubeObject,
  path: Path,
  build: () => PodTemplate,
  needs: PodNeeds,
): Iterable<Finding> {
  const overrides = valueAt(parent, path);
  if (!isRecord(overrides)) return;
  const base = build();
  const { template, findings, removals } = mergeTemplate(base, overrides);
  const rooted = (found: Finding): Finding => ({ ...found, path: [...path, ...found.path] });
  yield* [...findings, ...checkNulls(removals, lostRemovals(parent, path, template))].map(rooted);
  if (findings.some(isProblem)) return;

  const placed = (within: object, all: Iterable<Finding>): Finding[] =>
    [...all].slice(0, MAX_FINDINGS).map((found) => rooted({ ...found, path: placeIn(overrides, within, found.path) }));
  const kept = placed(base, checkKept(base, template, needs));
  yield* kept;
  if (kept.some(isProblem)) return;

  const judge = (pod: object): Finding[] =>
    placed(pod, [...checkAdded(pod, base, needs), ...checkTemplate(pod, needs.claims ?? [])]);
  const found = judge(template);
  // What is wrong without the overrides is the fault of another field.
  const inherited = new Set(found.length === 0 ? [] : judge(base).map((other) => JSON.stringify(other)));
  yield* found.filter((finding) => !inherited.has(JSON.stringify(finding)));
}

/** The nulls that kubectl had in the manifest, and dropped on its way here. */
function lostRemovals({ metadata }: KubeObject, path: Path, template: object): readonly Path[] {
  const written = valueAt(parseOrNothing(metadata.annotations?.[KUBECTL_LAST_APPLIED]), path);
  return isRecord(written) ? mergeTemplate(template, written).removals : [];
}

function* checkNulls(effective: readonly Path[], lost: readonly Path[]): Iterable<Finding> {
  const remedy = 'use $retainKeys or $patch in the block around it';
  for (const path of effective) yield warning(path, `is null, which kubectl apply and Helm can drop; ${remedy}`);
  for (const path of lost) yield warning(path, `has no effect, as kubectl apply drops a null; ${remedy}`, 'NoEffect');
}

/** What a Job needs of a role's overrides to run where its pods do, and to pull their image. */
export function jobPlacement(overrides: PodOverrides | undefined, own: JobPlacement): JobPlacement {
  const { spec } = withPodOverrides({ spec: { ...placementOf(own), containers: [] } }, overrides);
  return placementOf(spec ?? {});
}

function placementOf({ serviceAccountName, tolerations, imagePullSecrets }: JobPlacement): JobPlacement {
  return { serviceAccountName, tolerations, imagePullSecrets };
}

type JobPlacement = Pick<NonNullable<PodTemplate['spec']>, 'serviceAccountName' | 'tolerations' | 'imagePullSecrets'>;

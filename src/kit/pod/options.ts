import type { Finding } from '../base/findings.ts';
import type { Path } from '../base/json.ts';
import type { Affinity, PodAffinityTerm } from '../kube/resources.ts';
import { type AffinitySpec, checkAffinity } from './affinity.ts';
import type { Env, Resources, Tolerations } from './fields.ts';
import { checkResources, checkTolerations } from './rules.ts';

/** The options that place and size a pod, which every kind takes. */
export interface PodOptions {
  readonly resources?: Resources;
  readonly tolerations?: Tolerations;
  readonly affinity?: AffinitySpec;
}

/** Each kind spells and nests these fields as its original did, so `pathOf` says where one stands. */
export function* checkPodOptions(options: PodOptions, pathOf: (key: keyof PodOptions) => Path): Iterable<Finding> {
  yield* checkResources(options.resources, pathOf('resources'));
  yield* checkTolerations(options.tolerations, pathOf('tolerations'));
  yield* checkAffinity(options.affinity, pathOf('affinity'));
}

export const HOSTNAME_LABEL = 'kubernetes.io/hostname';

/** The default affinity: the selected pods keep apart, where there is room. */
export function preferApart(podAffinityTerm: PodAffinityTerm): Affinity {
  return { podAntiAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 100, podAffinityTerm }] } };
}

/** Variables that hold fields of the pod, from a map of names to field paths. */
export function fieldEnv(fields: Readonly<Record<string, string>>): Env {
  return Object.entries(fields).map(([name, fieldPath]) => ({ name, valueFrom: { fieldRef: { fieldPath } } }));
}

/** Kubernetes expands `$(NAME)` in a container's arguments and variables. */
export function unexpanded(text: string): string {
  return text.replaceAll('$', () => '$$');
}

/** Text that a POSIX shell reads as one word, and expands nothing in. */
export function shellWord(text: string): string {
  return /^[\w@%+=:,./-]*$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}

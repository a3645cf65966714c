// OpenShift gives each namespace a range of ids, and refuses a pod that names any other.
import { toJson } from '../base/exact-json.ts';
import { isList, isRecord, valueAt } from '../base/json.ts';
import type { PodTemplate } from '../kube/resources.ts';

const IDS = ['runAsUser', 'runAsGroup', 'fsGroup'] as const;
const PASSWD = '/etc/passwd';

/** Without the pod's ids, except those that `parentSpec` states. The template itself if that removes none. */
export function withPlatformIds(template: PodTemplate, parentSpec: unknown): PodTemplate {
  const { spec } = template;
  const context = spec?.securityContext ?? {};
  const ours = IDS.filter((key) => context[key] !== undefined && !states(parentSpec, key, context[key]));
  if (spec === undefined || ours.length === 0) return template;
  const securityContext = { ...context, ...Object.fromEntries(ours.map((key) => [key, undefined])) };
  const changed = { ...template, spec: { ...spec, securityContext } };
  const isPasswdOurs = ours.includes('runAsUser') && !toJson(parentSpec ?? {}).includes(`"mountPath":"${PASSWD}"`);
  return isPasswdOurs ? withoutPasswd(changed) : changed;
}

/** The ids of a container are its own, and say nothing of the pod's. */
function states(value: unknown, key: string, id: unknown): boolean {
  if (isList(value)) return value.some((item) => states(item, key, id));
  if (!isRecord(value)) return false;
  if (valueAt(value, [key]) === id) return true;
  return Object.entries(value).some(([name, inner]) => !/containers$/i.test(name) && states(inner, key, id));
}

/** Ours would name a uid that is not in use, and the runtime adds the assigned one only to the image's own file. */
export function withoutPasswd(template: PodTemplate): PodTemplate {
  const [main, ...others] = template.spec?.containers ?? [];
  if (main === undefined) return template;
  const volumeMounts = main.volumeMounts?.filter(({ mountPath }) => mountPath !== PASSWD);
  return { ...template, spec: { ...template.spec, containers: [{ ...main, volumeMounts }, ...others] } };
}

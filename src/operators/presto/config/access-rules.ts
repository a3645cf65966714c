// The JSON files of file-based access control. In each list the first rule that matches decides.
import { isRecord, type JsonRecord, listAt, parseOrNothing } from '../../../kit/index.ts';
import type { Spec } from '../defaults.ts';
import type { Server } from '../distributions/distribution.ts';
import { METRICS_USER } from '../names.ts';

const METRICS_RULE = { user: METRICS_USER, allow: ['read'] };
/** A request over plain HTTP has no principal, and is refused as soon as there is any rule about principals. */
const OWN_NAME_RULE = { principal: '(.*)', principal_to_user: '$1', allow: true };
/** PrestoDB denies each catalog that no rule allows. */
const ALLOW_ALL = JSON.stringify({ catalogs: [{ allow: true }] });

const asFile = (rules: JsonRecord): string => `${JSON.stringify(rules, undefined, 2)}\n`;

/** The user's text as it is, unless another field needs a rule. `undefined` when there are no rules at all. */
export function coordinatorRules(spec: Spec, server: Server): string | undefined {
  const mustRefuseHttp = spec.authentication !== undefined && !server.refusesPlainHttp;
  const text = spec.accessControl?.rules ?? (mustRefuseHttp ? ALLOW_ALL : undefined);
  const rules = parseOrNothing(text);
  if (!isRecord(rules)) return text;
  const added = {
    ...(mustRefuseHttp && rules.principals === undefined && { principals: [OWN_NAME_RULE] }),
    ...(spec.metrics?.enabled === true && {
      system_information: [METRICS_RULE, ...listAt(rules, ['system_information'])],
    }),
  };
  return Object.keys(added).length === 0 ? text : asFile({ ...rules, ...added });
}

/** Queries are checked on the coordinator, so these say only who may stop a worker, and who may read its metrics. */
export function workerRules({ metrics }: Spec, shutdownUser: string): string {
  const shutdown = { user: shutdownUser, allow: ['write'] };
  return asFile({ system_information: [shutdown, ...(metrics?.enabled === true ? [METRICS_RULE] : [])] });
}

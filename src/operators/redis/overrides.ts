// The rules for podOverrides and for the client Services.
import {
  checkClientServices,
  checkPodOverrides,
  type Finding,
  isExternal,
  listAt,
  ObjectSet,
  type Path,
  type PodTemplate,
  valueAt,
  warning,
} from '../../kit/index.ts';
import { ownPodTemplate } from './children/pod.ts';
import { clientServices, serviceRole } from './children/services.ts';
import { type RedisCluster, type Spec, wantedSentinels } from './defaults.ts';
import { CLAIM_TEMPLATE, REFRESH_ANNOTATION, ROLE_LABEL, TLS_REFRESH_ANNOTATION } from './names.ts';
import type { Settings } from './schema.ts';
import { accessOf } from './shared/access.ts';
import { ACL_MOUNT } from './shared/users.ts';
import { ownShardTemplate } from './sharding/children.ts';

/** The password can also come from the user's ConfigMap, which admission does not see. */
const reserved = {
  labels: [ROLE_LABEL],
  annotations: [REFRESH_ANNOTATION, TLS_REFRESH_ANNOTATION],
  volumes: ['password', ACL_MOUNT.name],
  isVariable: (name: string) => name === 'REDISCLI_AUTH',
};

export function* checkOverrides(parent: RedisCluster, settings: Settings): Iterable<Finding> {
  const { spec } = parent;
  const nothing = new ObjectSet();
  const input = { parent, children: nothing, related: nothing, observed: undefined, now: new Date(0), settings };
  for (const component of ['redis', 'sentinel'] as const) {
    const build = (): PodTemplate => {
      const { blueprint } = accessOf(input, { servers: [], sentinels: [], serverSets: [], sentinelSets: [] });
      const isShard = spec.mode === 'cluster' && component === 'redis';
      return isShard ? ownShardTemplate(blueprint, 0) : ownPodTemplate(blueprint, component);
    };
    const needs = { memoryField: ['spec', component], claims: component === 'redis' ? [CLAIM_TEMPLATE] : [], reserved };
    yield* checkPodOverrides(parent, ['spec', component, 'podOverrides'], build, needs);
  }
  if (spec.sentinel.podOverrides !== undefined && wantedSentinels(spec) === 0) {
    yield warning(['spec', 'sentinel', 'podOverrides'], 'has no effect while there are no sentinels', 'NoEffect');
  }
  const containers = ['spec', 'redis', 'podOverrides', 'spec', 'containers'];
  for (const [index, container] of listAt(parent, containers).entries()) {
    const probes = valueAt(container, ['name']) === 'redis' ? ['livenessProbe', 'startupProbe'] : [];
    for (const probe of probes.filter((key) => valueAt(container, [key]))) {
      yield warning(
        [...containers, index, probe],
        'can stop a server that holds the only copy of the data',
        'DataRisk',
      );
    }
  }
}

export function* checkServices(parent: RedisCluster, old: RedisCluster | undefined): Iterable<Finding> {
  const { spec } = parent;
  const all = clientServices(parent);
  yield* checkEntries(spec, new Set(all.map(({ options }) => options)));
  yield* checkClientServices(all, old && clientServices(old));
  for (const { service, path } of isOpen(spec) ? all : []) {
    if (!isExternal(service)) continue;
    const message =
      'opens Redis to clients outside the cluster, and the spec sets no password; set spec.passwordSecret';
    yield warning([...path, 'type'], message, 'OpenAccess');
  }
}

function isOpen({ passwordSecret, sentinel, defaultUser, tls }: Spec): boolean {
  const needsCertificate = tls?.requireClientCertificate === true && tls.allowPlaintext !== true;
  return passwordSecret === undefined && !sentinel.password && defaultUser?.enabled !== false && !needsCertificate;
}

function* checkEntries({ services = [] }: Spec, used: ReadonlySet<unknown>): Iterable<Finding> {
  const seen = new Set<string | undefined>();
  for (const [index, entry] of services.entries()) {
    const { name, type = '', ...options } = entry;
    const role = serviceRole(name);
    const at = (key: string): Path => ['spec', 'services', index, key];
    const noEffect = (why: string): Finding => warning(at('name'), `has no effect; ${why}`, 'NoEffect');
    if (role === undefined) yield noEffect('use master, slave or sentinel');
    else if (seen.has(role)) yield noEffect(`an earlier entry is for the ${role} Service`);
    else if (!used.has(entry) && Object.keys(options).length > 0) yield noEffect(`there is no ${role} Service yet`);
    seen.add(role);
    if (type === '' || type === 'ClusterIP') continue;
    if (role === 'sentinel') yield warning(at('type'), "has no effect; the sentinels' Service is headless", 'NoEffect');
    else if (type !== 'NodePort' && type !== 'LoadBalancer') {
      yield warning(at('type'), 'is not NodePort or LoadBalancer, so it means ClusterIP', 'NoEffect');
    }
  }
}

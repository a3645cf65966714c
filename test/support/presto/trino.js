// A Trino cluster in memory, with its effect performed and a stand-in for its coordinator.
import { healthyCluster, settle } from 'keelhook/testing';
import { sortedJson } from '#dist/kit/base/json.js';
import { lastApplied } from '#dist/kit/kube/last-applied.js';
import { admit, stored } from '../offline.js';
import { secret } from '../widget.js';
import { memoryLimit, presto, prestoCluster } from './index.js';

export const TRINO = 'docker.io/trinodb/trino:483';
export const PRESTODB = 'docker.io/prestodb/presto:0.293';
export const BCRYPT = `$2y$10$${'a'.repeat(53)}`;

export const SIGN_IN = { tls: { secretName: 'certificate' }, authentication: { passwordSecret: { name: 'users' } } };

export const pemOf = (text) => ({
  'tls.key': `-----BEGIN PRIVATE KEY-----\nkey ${text}`,
  'tls.crt': `-----BEGIN CERTIFICATE-----\ncertificate ${text}`,
});

export const SIGN_IN_SECRETS = [secret('certificate', pemOf('one')), secret('users', { 'password.db': `a:${BCRYPT}` })];

/** Clean of findings, unless `spec` brings one. */
export function trinoCluster(spec, metadata) {
  const sizes = { coordinatorConfig: memoryLimit('16Gi'), workerConfig: memoryLimit('16Gi') };
  return prestoCluster({ image: TRINO, ...sizes, ...spec }, metadata);
}

export async function created(spec, { others = SIGN_IN_SECRETS, operator = presto } = {}) {
  const { object, problems } = await admit(operator, trinoCluster(spec));
  if (problems.length > 0) throw new Error(problems.join('\n'));
  return settled({ parent: stored(object), children: [], others }, operator);
}

export function settled(world, operator = presto) {
  return settle(operator, world, { react: healthyCluster, standIns: {} });
}

export const edited = (world, spec) => ({
  ...world,
  parent: { ...world.parent, spec: { ...world.parent.spec, ...spec } },
});

export const childOf = ({ children }, kind, name) =>
  children.find((child) => child.kind === kind && child.metadata.name === name);

export const textsOf = ({ data = {} }) =>
  Object.fromEntries(Object.entries(data).map(([key, value]) => [key, Buffer.from(value, 'base64').toString()]));

export const filesOf = (world) => childOf(world, 'ConfigMap', 'p1-presto-configmap').data;

/** The roles whose pods differ between two worlds. */
export function restarted(before, after) {
  const templateOf = (world, role) => sortedJson(lastApplied(childOf(world, 'Deployment', `p1-${role}`)).spec.template);
  return ['coordinator', 'worker'].filter((role) => templateOf(before, role) !== templateOf(after, role));
}

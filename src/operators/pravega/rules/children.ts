// What Kubernetes would refuse in a child. A hook is never told of that.
import {
  checkFormat,
  type Finding,
  formats,
  isOversized,
  MAX_CHILD_BYTES,
  MAX_STATEFUL_SET_NAME,
  ObjectSet,
  type Path,
  problem,
} from '../../../kit/index.ts';
import { externalPorts, sharedService } from '../children/services.ts';
import { configMap, workload } from '../children/workloads.ts';
import { DEFAULT_SUFFIXES } from '../defaults.ts';
import { BOOKIE, componentName, CONTROLLER, MAX_PORT, SEGMENT_STORE } from '../names.ts';
import { ADMIN_PORT, findOption, SERVER_PORT } from '../options.ts';
import { externalType, type Topology, workloadName } from '../topology.ts';
import { optionPath, pravegaPath, type Rule } from './rule.ts';

export const childRules: readonly Rule[] = [names, clashes, ports, externalAccess, sharedAddress, sizes];

/** A suffix is to blame for a bad name only if the user chose it. */
function culprit({ pravega }: Topology, suffix: keyof typeof DEFAULT_SUFFIXES): Path {
  const isChosen = (pravega[suffix] ?? DEFAULT_SUFFIXES[suffix]) !== DEFAULT_SUFFIXES[suffix];
  return isChosen ? pravegaPath(suffix) : ['metadata', 'name'];
}

function* names(topology: Topology): Iterable<Finding> {
  const serviceNames = [
    [topology.controllerService, 'controllerSvcNameSuffix'],
    [topology.segmentStoreService, 'segmentStoreHeadlessSvcNameSuffix'],
  ] as const;
  for (const [name, suffix] of serviceNames) {
    yield* checkFormat(name, 'serviceName', culprit(topology, suffix), "is part of a Service's name, which must be");
  }
  const statefulSet = workloadName(topology, SEGMENT_STORE, topology.spec.version);
  if (statefulSet.length > MAX_STATEFUL_SET_NAME || !formats.dnsLabel.test(statefulSet)) {
    const expected = `at most ${MAX_STATEFUL_SET_NAME} lower-case letters, digits or '-'`;
    yield problem(
      culprit(topology, 'segmentStoreStsNameSuffix'),
      `is part of a StatefulSet's name, which must be ${expected}`,
      'BadFormat',
    );
  }
}

function* clashes(topology: Topology): Iterable<Finding> {
  const { controllerService, segmentStoreService, spec } = topology;
  const statefulSet = workloadName(topology, SEGMENT_STORE, spec.version);
  const isPodName = (name: string): boolean => /-\d+$/.test(name) && name.replace(/-\d+$/, '') === statefulSet;
  const taken = (suffix: string): Finding => problem(pravegaPath(suffix), 'gives two Services one name', 'Duplicate');
  if (controllerService === segmentStoreService || isPodName(controllerService)) yield taken('controllerSvcNameSuffix');
  if (isPodName(segmentStoreService)) yield taken('segmentStoreHeadlessSvcNameSuffix');
}

function* ports({ isAlpha, options, ports: { server, admin } }: Topology): Iterable<Finding> {
  if (isAlpha) return;
  for (const { key, value } of [SERVER_PORT, ADMIN_PORT].flatMap((name) => findOption(options, [name]) ?? [])) {
    if (/^[1-9]\d*$/.test(value) && Number(value) <= MAX_PORT) continue;
    yield problem(optionPath(key), `must be a port from 1 to ${MAX_PORT}`, 'OutOfRange');
  }
  if (server === admin) yield problem(optionPath(ADMIN_PORT), `must differ from ${SERVER_PORT}`, 'Duplicate');
}

function* externalAccess(topology: Topology): Iterable<Finding> {
  if (externalType(topology, 'segmentStore') !== 'ClusterIP') return;
  const isOwn = Boolean(topology.pravega.segmentStoreExtServiceType);
  const path = isOwn ? pravegaPath('segmentStoreExtServiceType') : ['spec', 'externalAccess', 'type'];
  yield problem(path, 'must be LoadBalancer or NodePort: with any other, a segment store exits', 'NotSupported');
}

function* sharedAddress(topology: Topology): Iterable<Finding> {
  const { pravega, segmentStores } = topology;
  if (!pravega.segmentStoreLoadBalancerIP || externalType(topology, 'segmentStore') === undefined) return;
  const path = pravegaPath('segmentStoreLoadBalancerIP');
  const used = Array.from({ length: segmentStores.replicas }, (_, ordinal) =>
    externalPorts(topology, ordinal, topology.spec.version),
  )
    .flat()
    .map(({ port }) => port);
  if (used.some((port) => port > MAX_PORT)) yield problem(path, `would need ports above ${MAX_PORT}`, 'OutOfRange');
  else if (new Set(used).size < used.length) yield problem(path, 'would give server and admin ports the same numbers');
}

/** Even a small spec can fill a child here: each plugin repeats the plugins' directory. */
function* sizes(topology: Topology): Iterable<Finding> {
  const { version } = topology.spec;
  for (const role of topology.roles) {
    const order = { role, version, name: componentName(topology.name, role.component), replicas: role.replicas };
    const built = [
      configMap(topology, role, version),
      sharedService(topology, role),
      workload(topology, order, new ObjectSet()),
    ];
    const perPod = role.component === CONTROLLER ? {} : topology.pravega.segmentStoreSvcAnnotations;
    // Metacontroller keeps a copy of a child among its annotations, beside the child's own.
    const isTooLarge = built.some((child) => {
      const annotations = child.kind === 'Service' ? JSON.stringify([child.metadata.annotations, perPod, perPod]) : '';
      return isOversized(child, annotations.length);
    });
    if (!isTooLarge) continue;
    const path = ['spec', role.component === BOOKIE ? 'bookkeeper' : 'pravega'];
    yield problem(
      path,
      `makes an object of the ${role.component} pods larger than ${MAX_CHILD_BYTES} bytes`,
      'TooLarge',
    );
  }
}

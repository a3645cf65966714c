// The rendered ConfigMaps and probes of a v1beta1 cluster, on a real controller and segment store.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { scopesCommand } from '#dist/operators/pravega/config/scripts.js';
import { admit, stored, sync } from '#support/offline.js';
import { scratch } from '#support/paths.js';
import { publishedFlags, START_FLAGS } from '#support/pravega/entry-point.js';
import { alpha, beta, commandOf, containerOf, pravega } from '#support/pravega/index.js';
import {
  addHost,
  bookKeeper,
  CLIENTS,
  formatBookies,
  LOCAL_BOOKIE_OPTIONS,
  isolatedTest,
  javaProgram,
  untilListening,
} from '#support/pravega/servers.js';
import { startZooKeeper, ZOOKEEPER_CLIENT } from '#support/pravega/zookeeper.js';
import { eventually, mustRun, run, start } from '#support/processes.js';

const VERSION = '0.11.0';
const AWKWARD = `it's $(not) a "command"; *`;
const bookies = bookKeeper('4.9.2');
const servers = javaProgram(
  `pravega-${VERSION}`,
  11,
  ['controller', 'segmentstore-server-host'].map((name) => `io.pravega:pravega-${name}:${VERSION}`),
  // Hadoop's Jersey 1 would shadow the classes of the REST servers' Jersey 2.
  ['com.sun.jersey', 'com.sun.jersey.contribs', 'javax.ws.rs'],
);

/** The properties that the image's entry point and configuration file make of the variables. */
const FROM_VARIABLES = {
  'io.pravega.controller.server.Main': {
    'controller.cluster.name': 'CLUSTER_NAME',
    'controller.zk.connect.uri': 'ZK_URL',
    'controller.service.rest.listener.port': 'REST_SERVER_PORT',
    'controller.service.rpc.listener.port': 'CONTROLLER_SERVER_PORT',
    'controller.security.auth.enable': 'AUTHORIZATION_ENABLED',
    'controller.security.tls.enable': 'TLS_ENABLED',
  },
  'io.pravega.segmentstore.server.host.ServiceStarter': {
    'pravegaservice.zk.connect.uri': 'ZK_URL',
    'bookkeeper.zk.connect.uri': 'ZK_URL',
    'autoScale.controller.connect.uri': 'CONTROLLER_URL',
    'pravegaservice.storage.impl.name': 'TIER2_STORAGE',
    'filesystem.root': 'NFS_MOUNT',
  },
};

await isolatedTest(t, `Pravega ${VERSION}`, [bookies, servers], async (t) => {
  const zookeeper = await startZooKeeper(t);
  const ofBookies = await sync(
    pravega,
    (
      await admit(
        pravega,
        alpha({ version: '0.8.0', zookeeperUri: zookeeper.address, bookkeeper: { options: LOCAL_BOOKIE_OPTIONS } }),
      )
    ).object,
  );
  const startBookie = await formatBookies(
    t,
    bookies,
    zookeeper,
    ofBookies.child('ConfigMap', 'example-bookie'),
    '0.8.0',
  );
  await Promise.all([0, 1, 2].map(startBookie));
  // No size is given: the segment store checks those that Keelhook chooses.
  const { object } = await admit(
    pravega,
    beta({
      version: VERSION,
      zookeeperUri: zookeeper.address,
      externalAccess: { enabled: true, domainName: 'test' },
      pravega: {
        controllerjvmOptions: ['nio', 'lang'].flatMap((name) => ['--add-opens', `java.base/java.${name}=ALL-UNNAMED`]),
        options: {
          'pravegaservice.service.listener.port': 12399,
          awkward: AWKWARD,
        },
      },
    }),
  );
  const { child } = await sync(pravega, object);

  addHost('example-pravega-controller.default');
  const directory = scratch(t);
  const file = (name, text) => {
    writeFileSync(join(directory, name), text);
    return join(directory, name);
  };
  const common = [
    `-Dlogback.configurationFile=${file('logback.xml', '<configuration><appender name="out" class="ch.qos.logback.core.ConsoleAppender"><encoder><pattern>%logger %msg%n</pattern></encoder></appender><root level="WARN"><appender-ref ref="out"/></root></configuration>')}`,
    ...['-cp', servers.classpath],
  ];
  // What the image's own config.properties sets.
  const defaults = file(
    'config.properties',
    [
      'cluster.name=pravega-cluster',
      'container.count=4',
      'dataLog.impl.name=BOOKKEEPER',
      'storage.layout=CHUNKED_STORAGE',
    ]
      .map((line) => `pravegaservice.${line}\n`)
      .join(''),
  );
  const published = publishedFlags(child('Service', 'example-pravega-segment-store-0'), VERSION);
  addHost(published.host);
  const launch = (main, component) => {
    const env = {
      ...child('ConfigMap', `example-${component}`).data,
      NFS_MOUNT: scratch(t),
      JAVA: servers.bin('java'),
    };
    env.JAVA_OPTS = [...START_FLAGS[component], env.JAVA_OPTS, env.K8_EXTERNAL_ACCESS ? published.flags : ''].join(' ');
    const properties = Object.entries(FROM_VARIABLES[main]).map(([key, name]) => `-D${key}=${env[name]}`);
    const args = [
      ...common,
      ...properties,
      `-Dpravega.configurationFile=${defaults}`,
      '-XshowSettings:properties',
      main,
    ];
    const server = start('sh', ['-c', `eval "exec \\"\\$JAVA\\" $JAVA_OPTS \\"\\$@\\""`, 'sh', ...args], {
      env,
      cwd: directory,
    });
    t.teardown(server.stop);
    return server;
  };
  const passes = async ([program, ...args]) => (await run(program, args)).code === 0;
  const probes = [
    child('Deployment', 'example-pravega-controller'),
    child('StatefulSet', 'example-pravega-segment-store'),
  ]
    .map(containerOf)
    .flatMap(({ readinessProbe, livenessProbe }) => [readinessProbe.exec.command, livenessProbe.exec.command]);
  t.strictSame(await Promise.all(probes.map(passes)), [false, false, false, false], 'no server, no probe passes');

  const [controllerMain, storeMain] = Object.keys(FROM_VARIABLES);
  const controller = launch(controllerMain, 'pravega-controller');
  const store = launch(storeMain, 'pravega-segmentstore');
  await untilListening(controller, 9090);
  await untilListening(store, 12399);
  for (const probe of [...probes, scopesCommand(10080, false)]) {
    const exited = () => [controller, store].find((server) => !server.isRunning());
    await eventually(probe.at(-1), () => exited() ?? passes(probe), { seconds: 120, every: 1000 });
    if (exited()) throw new Error(`a server exited: ${(exited().stderr + exited().stdout).slice(-4000)}`);
  }
  t.match(store.stderr, `awkward = ${AWKWARD}\n`, 'an option reaches the JVM as it was written');
  const controllerUrl = child('ConfigMap', 'example-pravega-segmentstore').data.CONTROLLER_URL;
  t.match(
    await mustRun(servers.bin('java'), [...common, join(CLIENTS, 'Events.java'), controllerUrl, 'hello']),
    'read: hello',
  );

  await Promise.all([controller.stop(), store.stop()]);
  const ofPravega = async () =>
    (await zookeeper.tree()).filter((path) => /^\/pravega\/example\/(?!bookkeeper)/.test(path));
  t.not((await ofPravega()).length, 0);
  const deleted = stored(object, { deletionTimestamp: '2026-01-01T00:00:00Z' });
  const { children } = await sync(pravega, deleted, { hook: 'finalize' });
  await mustRun(
    ...commandOf(
      children.find(({ kind }) => kind === 'Job'),
      ZOOKEEPER_CLIENT,
    ),
  );
  t.strictSame(await ofPravega(), [], "the clean-up removes a real cluster's znodes");
});

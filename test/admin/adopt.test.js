import t from 'tap';
import { describeChanges } from '#dist/admin/adopt/changes.js';
import { MemoryAdmin } from '#support/adoption.js';
import { originalPravega, originalPravegaChildren, originalPravegaStatus } from '#support/lab/originals.js';
import { recordingsIn } from '#support/lab/recordings.js';
import { stored } from '#support/offline.js';
import { needsOriginals } from '#support/paths.js';
import { pravega } from '#support/pravega/index.js';

const STORE = 'example-pravega-segmentstore';

/** `edit` gets the spec, and a function that gives the variables that a component runs with. */
function original(edit = () => {}, hasBookies = true) {
  const parent = stored(originalPravega(hasBookies));
  const objects = [{ ...parent, status: originalPravegaStatus(parent) }, ...originalPravegaChildren(parent)];
  const cluster = new MemoryAdmin(pravega, objects);
  edit(cluster.objects[0].spec, (name) => cluster.find('ConfigMap', `example-${name}`).data, cluster);
  return cluster;
}

t.test('an edit of the data layout that never took effect blocks the adoption', async (t) => {
  const onHdfs = (running, uri, root) => (spec, variables) => {
    spec.pravega.tier2 = { hdfs: { uri, root } };
    Object.assign(variables('pravega-segmentstore'), { TIER2_STORAGE: 'HDFS', ...running });
  };
  const hdfs = { HDFS_URL: 'hdfs://me:hunter2@a:8020', HDFS_ROOT: '/p' };
  const cases = {
    'options[pravegaservice.containerCount]: has "6", but the data was written with "2"': (spec, variables) => {
      spec.pravega.options = { 'pravegaservice.containerCount': '6' };
      variables('pravega-segmentstore').JAVA_OPTS = '-Xms1g -Dpravegaservice.containerCount=2';
    },
    'options[controller.containerCount]: has no value, but': (spec, variables) => {
      variables('pravega-controller').JAVA_OPTS = '-Dcontroller.containerCount=2';
    },
    'tier2: has "HDFS", but the data was written with "FILESYSTEM"': onHdfs(
      { TIER2_STORAGE: 'FILESYSTEM' },
      'hdfs://a',
    ),
    'tier2: has "/q", but the data was written with "/p"': onHdfs(hdfs, hdfs.HDFS_URL, '/q'),
    'tier2: has another address than the data. Set it back to HDFS_URL in': onHdfs(hdfs, 'hdfs://b:8020', '/p'),
    'claimName: has "pravega-tier2", but the data was written with "first"': (spec, variables, cluster) => {
      const { spec: pod } = cluster.find('StatefulSet', STORE).spec.template;
      pod.volumes = [{ name: 'tier2', persistentVolumeClaim: { claimName: 'first' } }];
    },
    'spec.zookeeperUri: has "other:2181"': (spec) => (spec.zookeeperUri = 'other:2181'),
    'bookkeeper.options.ledgerDirectories: has no value': (spec, variables) => {
      variables('bookie').BK_ledgerDirectories = '/bk/ledgers/a';
    },
  };
  for (const [cause, edit] of Object.entries(cases)) {
    const cluster = original(edit);
    const { isOk, blocked, text } = await cluster.adopt(true);
    t.match([isOk, blocked.length, blocked[0], cluster.written.length], [false, 1, cause, 0], cause);
    t.notMatch(text, 'hunter2');
  }
  const respelled = original((spec, variables) => {
    spec.pravega.options = { 'pravegaservice.container.count': '2' };
    variables('pravega-segmentstore').JAVA_OPTS = '-Dpravegaservice.containerCount=2';
  }, false);
  t.strictSame((await respelled.adopt()).blocked, [], 'the same value under its other name');
});

t.test('a failed upgrade blocks the adoption until the version is set back', async (t) => {
  const failed = (version) =>
    original((spec, variables, cluster) => {
      spec.version = version;
      cluster.objects[0].status.conditions = [{ type: 'Error', status: 'True', reason: 'UpgradeFailed' }];
      const { metadata, spec: pod } = cluster.find('StatefulSet', 'example-pravega-segment-store').spec.template;
      metadata.annotations['pravega.version'] = '0.9.7';
      pod.containers[0].image = 'pravega/pravega:0.9.7';
    }, false).adopt();
  t.match((await failed('0.9.7')).blocked, [/^spec.version: the upgrade to 0.9.7 has failed. Set it back to 0.9.0/]);
  t.match(await failed('0.9.0'), { isOk: true, text: /image: "pravega\/pravega:0.9.7" to ".*pravega:0.9.0"/ });
});

t.test('the plan lists what changes in place, and the restarts', async (t) => {
  const cluster = original((spec, variables, { objects }) => {
    Object.assign(spec, { externalAccess: { enabled: true, type: 'NodePort' } });
    Object.assign(spec.pravega, { image: { repository: 'example.com/pravega' }, options: { 'a.password': 'hunter2' } });
    variables('pravega-segmentstore').JAVA_OPTS = '-Dpravegaservice.clusterName=example -Da.password=hunter1';
    variables('bookie').BK_enableStatistics = 'true';
    const service = objects.find(({ kind, metadata }) => kind === 'Service' && metadata.name.endsWith('controller'));
    service.spec.ports.push({ name: 'stray', port: 1 });
  });
  const { text, linesOf } = await cluster.adopt();
  for (const line of [
    'containers[pravega-controller].image: "pravega/pravega:0.6.1" to "example.com/pravega:0.6.1"',
    'volumes.tier2: added',
    'data.JAVA_OPTS: changed, in a.password\n',
    'data.BK_enableStatistics: removed',
    'spec.type: none to "NodePort"',
    'spec.ports.stray: removed',
  ]) {
    t.match(text, line);
  }
  t.notMatch(text, 'hunter');
  t.match(linesOf('restart'), ['example-bookie (3', `${STORE} (2`, 'example-pravega-controller (1']);
  t.strictSame(cluster.written, []);
});

t.test('a change shows no value of a Secret, a variable or an annotation', async (t) => {
  const holding = (value) => ({
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name: 'a', annotations: { name: value } },
    data: { image: value, file: `a.${value}=1` },
    spec: { env: [{ name: 'port', value }], args: [value] },
  });
  t.strictSame(describeChanges(holding('hunter1'), holding('hunter2')), [
    'data.file: changed',
    'data.image: changed',
    'metadata.annotations.name: changed',
    'spec.args: changed',
    'spec.env.port.value: changed',
  ]);
});

t.test("of the original's recorded clusters, two are blocked", needsOriginals, async (t) => {
  const causes = {};
  for (const [name, objects] of recordingsIn('pravega-0.4.5', 'pravega-master')) {
    const { blocked } = await new MemoryAdmin(pravega, objects).adopt();
    if (blocked.length > 0) causes[name] = blocked.map((line) => line.split(':')[0]);
  }
  t.strictSame(causes, {
    'a-edited': [
      'spec.pravega.options[pravegaservice.containerCount]',
      'spec.pravega.tier2.filesystem.persistentVolumeClaim.claimName',
    ],
    'b-failed': ['spec.version'],
  });
});

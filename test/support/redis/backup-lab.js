// Backups and restores on real pods, with an S3 server on the node.
import { DEFAULTS } from '#dist/operators/redis/backup/schema.js';
import { startLab } from '../lab/index.js';
import { scratch } from '../paths.js';
import { conditionOf } from '../presto/index.js';
import { eventually } from '../processes.js';
import { backupOf, redisBackup } from './backups.js';
import { redis, redisCluster } from './index.js';
import { installServer, LiveRedis, loadServerImage, SLOW } from './lab.js';
import { installS3Tools, S3_LOGIN, S3Server, s3Tools } from './s3.js';
import { withRedis } from './server.js';

const NODE_IP = '10.244.0.1';
const CLAIM = { apiVersion: 'v1', kind: 'PersistentVolumeClaim' };

export const SERVER = process.env.KEELHOOK_TEST_REDIS ?? '7.0';

export const install = async () => (await installServer(SERVER)) || installS3Tools();

export class BackupLab {
  static async start(t, node) {
    const image = await loadServerImage(node, scratch(t), SERVER);
    // ldd does not list the loader that this rclone needs, so another program brings it.
    await node.loadImage(DEFAULTS.image.replace('docker.io/', ''), scratch(t), [
      s3Tools.bin('rclone'),
      '/usr/bin/true',
    ]);
    const lab = await startLab(t, [redis], { plane: node.plane, flags: ['--registry-prefix=localhost'] });
    await lab.startDriver();
    return Object.assign(new BackupLab(), { lab, api: lab.api, image, s3: await S3Server.start(t, { host: NODE_IP }) });
  }

  /** The cluster `demo`, with a client that writes. Its namespace has the bucket's keys and a PVC `dumps`. */
  async createCluster(t, { redis: servers, ...spec } = {}, config = undefined) {
    const full = { ...spec, redis: { replicas: 2, image: this.image, ...servers } };
    this.live = await LiveRedis.create(t, this.lab, { name: 'demo', spec: full, password: 'marker-of-redis', config });
    const { namespace } = Object.assign(this, { namespace: this.live.namespace });
    await this.lab.createSecret(namespace, 's3-login', S3_LOGIN);
    await this.lab.createSecret(namespace, 'wrong', { ...S3_LOGIN, AWS_SECRET_ACCESS_KEY: 'marker-of-a-wrong-key' });
    const claim = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
    await this.api.create({ ...CLAIM, metadata: { namespace, name: 'dumps' }, spec: claim });
    return this.live;
  }

  list(type) {
    return this.api.list(type, this.namespace);
  }

  /** Resolves to it once it has completed or failed. */
  async backUp(name, spec) {
    const backup = await this.api.create(backupOf(spec, { name, namespace: this.namespace }));
    return this.lab.until(backup, `${name} to end`, ({ status }) => status?.completionTime, SLOW);
  }

  async scheduled(phase) {
    const isScheduled = ({ metadata }) => metadata.labels['anywhy.github.io/scheduled-by'];
    return (await this.list(redisBackup.type)).filter(
      (backup) => isScheduled(backup) && backup.status?.phase === phase,
    );
  }

  /** A new cluster, which is not waited for. */
  async restore(name, restore, servers, more) {
    const { lab, namespace } = this;
    const spec = { redis: { replicas: 2, image: this.image, ...servers }, restore, ...more };
    const parent = await this.api.create(redisCluster(spec, { name, namespace }));
    return Object.assign(new LiveRedis(), { lab, name, namespace, parent });
  }

  async restoreFailure({ parent }) {
    const hasFailed = ({ status }) => conditionOf(status, 'Ready')?.reason === 'RestoreFailed';
    return (await this.lab.until(parent, 'the restore to fail', hasFailed, SLOW)).status;
  }

  /** Runs `use(send)` on the cluster's master. */
  async withMaster(cluster, use) {
    const { status } = await cluster.masterPod();
    return withRedis({ host: status.podIP, password: cluster.password, idleMs: 60_000 }, use);
  }

  /** Those of a writer's keys that the cluster lacks. */
  async missingIn(cluster, keys) {
    const values = await this.withMaster(cluster, (send) => send('MGET', ...keys));
    return keys.filter((key, index) => values[index] !== key);
  }

  async deleteWithClaims({ parent, name }) {
    await this.api.delete(parent);
    const claims = async () =>
      (await this.list(CLAIM)).filter(({ metadata }) => metadata.name.startsWith(`redis-${name}-`));
    for (const claim of await claims()) await this.api.delete(claim);
    await eventually('the PVCs to go', async () => (await claims()).length === 0, SLOW);
  }
}

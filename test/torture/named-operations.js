// Histories in which the user moves the master, or the data to another product, while clients write.
import { imageOf } from './node/images.js';
import { judged as history } from './recovery.js';

async function aroundTheServers(cluster) {
  for (const ordinal of [2, 1, 0, 2]) {
    const pod = `db-redis-${ordinal}`;
    const request = await cluster.switchOverTo(pod);
    const isDone = ({ switchover } = cluster.live.status) =>
      switchover?.request === request && switchover.phase === 'Completed';
    await cluster.expect(`the switchover to ${pod} completes`, () => isDone() && cluster.master?.name === pod, 120);
  }
}

async function toValkey(cluster) {
  const image = imageOf('valkey');
  const refusal = await cluster.edit({ redis: { image } }).then(String, ({ message }) => message);
  cluster.history.assert(refusal.includes('cannot read the dumps of Redis 8.8'), 'the image alone was admitted');
  await cluster.edit({ redis: { image, config: { 'rdb-version-check': 'relaxed' } } });
  await cluster.expect('Valkey is the master', () => cluster.live.status.serverVersion === 'valkey 9.1.0', 180);
}

export const OPERATIONS = [
  history('switchover-by-name', { replicas: 3 }, aroundTheServers),
  history(
    'switchover-by-name-with-sentinels',
    { server: 'valkey', replicas: 3, sentinels: 3, tls: true },
    aroundTheServers,
  ),
  history('redis-8-to-valkey', { server: '8.8', replicas: 2 }, toValkey),
];

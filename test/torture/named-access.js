// Histories in which TLS, users, passwords and directives change while clients write.
import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { SHOP } from './access.js';
import * as faults from './faults.js';
import { wait } from './moves.js';
import { judged as history } from './recovery.js';

const ROLLOUT_SECONDS = 420;

const processesOf = (cluster) => [...cluster.servers, ...cluster.sentinels];

/** Signs in on every pod with every password that must work, until the returned function is called. */
function keepSigningIn(cluster, logins) {
  let [isStopped, count] = [false, 0];
  const done = (async () => {
    while (!isStopped && !cluster.isClosed) {
      const ready = processesOf(cluster).filter(({ pod }) => pod.isReady);
      for (const [member, user, password] of ready.flatMap((one) => logins.map((login) => [one, ...login]))) {
        // A pod that is being replaced answers nothing, which is no refusal.
        const refusal = await cluster.access.signIn(member, user, password).catch(() => undefined);
        if (refusal) cluster.broke(1, `${member.name} refused a valid password of ${user}: ${refusal.message}`);
        count++;
      }
      await wait(0.5);
    }
  })();
  return async () => {
    isStopped = true;
    await done;
    cluster.history.assert(count > 50, `there were only ${count} sign-ins`);
  };
}

/** Kills Keelhook as soon as its status shows that it has begun on the edit, and waits for the edit to finish. */
async function interrupted(cluster, name, edit) {
  const { history } = cluster;
  cluster.note('step', name);
  await edit();
  await cluster.expect(`${name} begins`, () => cluster.condition('Progressing').status === 'True');
  await history.round.meet(history, `kill in ${name}`, async () => {
    await cluster.lab.plane.stop(['keelhook']);
    await wait(2);
    await cluster.lab.plane.start();
  });
  await cluster.access.expectApplied(ROLLOUT_SECONDS);
}

async function withoutRestart(cluster, steps) {
  const containers = () => processesOf(cluster).map(({ container }) => container);
  const runs = () => Object.values(cluster.live.status.redis.members).map(({ id }) => id);
  const [before, ids] = [containers(), runs()];
  await steps();
  const isSame = containers().every((container, index) => container === before[index]) && runs().join() === ids.join();
  cluster.history.assert(isSame, 'a pod or a server restarted');
}

/** Of the containers only: the stand-in kubelet passes variables as arguments. */
function commandLineOf(pid) {
  try {
    const isInside = readlinkSync(`/proc/${pid}/ns/pid`) !== readlinkSync('/proc/self/ns/pid');
    return isInside ? readFileSync(`/proc/${pid}/cmdline`, 'utf8') : '';
  } catch {
    return '';
  }
}

function assertNoLeak({ lab, namespace, access, history, live, logs }) {
  const files = [join(lab.output, 'keelhook.log'), ...readdirSync(logs).map((name) => join(logs, name))];
  const places = {
    'an object': JSON.stringify([
      live,
      ...['ConfigMap', 'Event', 'Pod'].map((kind) => lab.node.store.list(kind, namespace)),
    ]),
    'an argument list': readdirSync('/proc').filter(Number).map(commandLineOf).join(),
    ...Object.fromEntries(files.map((file) => [file, readFileSync(file, 'utf8')])),
  };
  history.assert(places['an argument list'].includes('agent.sh'), 'the processes of the pods were not found');
  for (const [place, text] of Object.entries(places))
    history.assert(!access.secrets.some((secret) => text.includes(secret)), `a password or a key is in ${place}`);
}

async function toProduction(cluster) {
  const { access } = cluster;
  const logins = [];
  const latest = (user) => [user, access.passwordsOf(user).at(-1)];
  const stopSigningIn = keepSigningIn(cluster, logins);
  await interrupted(cluster, 'a password', () =>
    access.changePassword('default').then(() => logins.push(latest('default'))),
  );
  await interrupted(cluster, 'a user', () => access.changePassword(SHOP));
  logins.push(latest(SHOP));
  await interrupted(cluster, 'TLS', () => access.setTls({}));
  cluster.history.assert(cluster.live.spec.tls.allowPlaintext, 'the plain port did not stay open');
  await withoutRestart(cluster, async () => {
    await interrupted(cluster, 'TLS only', () => access.setTls({ allowPlaintext: false }));
    await interrupted(cluster, 'a renewal', () => access.renew());
    await interrupted(cluster, 'a rotation', () =>
      Promise.all(['default', SHOP].map((user) => access.changePassword(user))),
    );
    logins.push(latest('default'), latest(SHOP));
    await interrupted(cluster, 'a directive', () =>
      cluster.edit({ redis: { config: { 'maxmemory-policy': 'volatile-lru' } } }),
    );
  });
  await stopSigningIn();
  await cluster.edit({ passwordGracePeriodSeconds: 0 });
  await cluster.expect('the old passwords end', async () => {
    const signIns = processesOf(cluster).flatMap((member) =>
      logins.slice(0, 2).map((login) => access.signIn(member, ...login)),
    );
    return (await Promise.all(signIns)).every(Boolean);
  });
  assertNoLeak(cluster);
}

/** No server starts with the value, and the status must name it all the same. */
async function correctSamples(cluster) {
  const isNamed = () => /maxmemory-samples\] is refused: .*between 1 and/.test(cluster.condition('Degraded').message);
  await cluster.expect('the status names the value', isNamed, 120);
  await cluster.edit({ redis: { config: { 'maxmemory-samples': 7 } } });
}

export const ACCESS = [
  ...['7.0', '8.8', 'valkey'].map((server) =>
    history(`to-production-${server}`, { server, replicas: 3, sentinels: 3 }, toProduction, { round: 'to production' }),
  ),

  history('tls-new-authority-then-off', { replicas: 2, sentinels: 3, tls: true, busyBox: true }, async (cluster) => {
    const { access } = cluster;
    await withoutRestart(cluster, async () => {
      await access.setTls({ requireClientCertificate: true });
      await access.renew(true);
      await access.expectApplied(180);
    });
    await access.setTls(null);
    await access.expectApplied(ROLLOUT_SECONDS);
    const isGone = () => cluster.lab.node.store.get('Secret', cluster.namespace, 'db-redis-internal-tls') === undefined;
    await cluster.expect('the copy of the key is deleted', isGone);
  }),

  // With Keelhook away, only the scripts and Sentinel can hand over, fail over and rejoin.
  history(
    'tls-failovers-without-keelhook',
    { replicas: 3, sentinels: 3, tls: true, password: true },
    async (cluster) => {
      await wait(12);
      await cluster.history.stopControlPlane(['keelhook']);
      for (const harm of [faults.deletePod, faults.kill]) {
        const { master } = cluster;
        await harm(cluster, master);
        const hasHealed = () =>
          !master.container.isRunning &&
          cluster.servers.filter(({ info, isReplicating }) => isReplicating && info.slave_priority > 0).length === 2;
        await cluster.expect('another master, and two replicas', hasHealed, 90);
        await wait(12);
      }
      await cluster.history.startControlPlane();
    },
    { round: 'TLS without Keelhook' },
  ),

  history(
    'refused-values',
    { replicas: 2, config: { hz: 20, 'maxmemory-samples': 0 }, beforeSettling: correctSamples },
    async (cluster) => {
      await cluster.access.expectApplied();
      const rules = '~* +get +no-such-command';
      await cluster.access.changePassword(SHOP);
      await cluster.edit({
        users: [{ ...cluster.live.spec.users[0], rules }],
        redis: { config: { 'maxmemory-samples': 0 } },
      });
      const namesBoth = () =>
        /users\[shop\].rules is refused.*maxmemory-samples\] is refused/.test(cluster.condition('Degraded').message);
      await cluster.expect('the status names both', namesBoth);
      await cluster.expect('the rollout ends', () => cluster.condition('Progressing').status === 'False', 180);
      await cluster.access.changePassword(SHOP);
      await cluster.edit({ redis: { config: { 'maxmemory-samples': null } } });
      await cluster.access.expectApplied();
      for (const server of cluster.servers) {
        const [, samples] = await server.call('CONFIG', 'GET', 'maxmemory-samples');
        cluster.history.assert(samples === '5', `${server.name} has not gone back to the default`);
      }
    },
  ),
];

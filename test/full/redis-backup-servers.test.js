// The rendered Jobs on loopback, with each server, and with the faults that take too long for `npm test`.
import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { createAuthority, issueServingCertificate } from '#dist/pki/certificates.js';
import { scratch } from '#support/paths.js';
import { conditionOf } from '#support/presto/index.js';
import { eventually } from '#support/processes.js';
import { authority, issue, tlsData } from '#support/redis/certificates.js';
import { DEBIAN_REDIS, installJobPrograms, LoopbackJobs } from '#support/redis/jobs.js';
import { LoopbackCluster } from '#support/redis/loopback-cluster.js';
import { S3Server } from '#support/redis/s3.js';
import { withRedis } from '#support/redis/server.js';
import { BUILDS } from '../torture/node/images.js';

const programsOf = ({ conda }, ...products) =>
  Object.fromEntries(
    products.flatMap((product) =>
      ['server', 'cli'].map((name) => [`${product}-${name}`, conda.bin(`${product}-${name}`)]),
    ),
  );
const [OLD, NEW, VALKEY] = ['redis:7.0-alpine', 'redis:8.8', 'valkey/valkey:9.1-alpine'];
const IMAGES = {
  [OLD]: DEBIAN_REDIS,
  [NEW]: programsOf(BUILDS[8.8], 'redis'),
  [VALKEY]: programsOf(BUILDS.valkey, 'redis', 'valkey'),
};
const skip =
  (await installJobPrograms()) || (await BUILDS[8.8].conda.install()) || (await BUILDS.valkey.conda.install());

const DEBUG = 'enable-debug-command yes';
const LIBRARY = "#!lua name=demo\nredis.register_function('answer', function() return 42 end)";
const readiness = ({ status }) => conditionOf(status, 'Ready');
const userConfig = (text) => ({
  ...{ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'demo-redis', namespace: 'default' } },
  data: { 'config-file': text },
});

async function serve(pod, directives = '') {
  await pod.start({ directives: `${DEBUG}\n${directives}`, alone: 'any' });
  await pod.until('a master', ({ role }) => role === 'master');
}

await t.test('each server', { skip }, async (t) => {
  const s3 = await S3Server.start(t);
  const backups = {};
  for (const [image, version] of [
    [OLD, /^redis 7\.0\./],
    [NEW, /^redis 8\.8\./],
    [VALKEY, /^valkey 9\.1\./],
  ]) {
    await t.test(image, async (t) => {
      const site = new LoopbackJobs(t, IMAGES);
      const master = await site.addServer({ image, directives: DEBUG });
      await master.ask('DEBUG', 'POPULATE', 500);
      await master.ask('FUNCTION', 'LOAD', LIBRARY);
      await master.ask('SET', 'expiring', 1, 'EX', 3600);
      await master.ask('XADD', 'stream', '*', 'a', 1);
      await master.ask('HSET', 'hash', 'a', 1, 'b', 2);
      if (image !== OLD) await master.ask('HEXPIRE', 'hash', 3600, 'FIELDS', 1, 'a');
      await site.addServer({ image });
      const backup = await site.backUp('good', {
        redis: { image },
        backup: { s3: s3.spec({ prefix: image.replace(':', '/') }) },
      });
      t.match(
        backup.status,
        { keys: 503, serverVersion: version, dumps: [{ source: 'demo-redis-1' }] },
        readiness(backup).message,
      );
      backups[image] = backup;

      await master.as('admin', 'CONFIG', 'SET', 'rdb-key-save-delay', '10000');
      await site.servers.pop().kill();
      const cut = site.backUp('cut', { redis: { image }, backup: { claimName: 'dumps' } });
      await eventually('the dump', async () => /state=wait_bgsave/.test(await master.ask('INFO')));
      await master.as('admin', 'CLIENT', 'KILL', 'TYPE', 'replica');
      t.equal(readiness(await cut).reason, 'DumpInterrupted', 'a dump that is cut off');
      t.notMatch(site.log, 'adminPassword');

      const { pod } = await site.restore({ redis: { image }, restore: { backup: 'good' } }, [backup]);
      await serve(pod, 'appendonly yes');
      t.equal(await pod.ask('DEBUG', 'DIGEST'), await master.ask('DEBUG', 'DIGEST'));
      t.equal(await pod.ask('FCALL', 'answer', 0), 42);
      if (image !== OLD) t.ok((await pod.ask('HTTL', 'hash', 'FIELDS', 1, 'a'))[0] > 0, "a field's expiry");
    });
  }

  await t.test('from one server to another', async (t) => {
    const site = new LoopbackJobs(t, IMAGES);
    for (const [from, image, outcome] of [
      [OLD, NEW, 'Completed'],
      [OLD, VALKEY, 'Completed'],
      [NEW, OLD, 'DumpTooNew'],
      [NEW, VALKEY, 'DumpTooNew'],
      [VALKEY, OLD, 'DumpTooNew'],
      [VALKEY, NEW, 'DumpTooNew'],
    ]) {
      const { restore } = (await site.restore({ redis: { image }, restore: { backup: 'good' } }, [backups[from]]))
        .status;
      t.equal(restore.reason ?? restore.phase, outcome, `${from} to ${image}: ${restore.message}`);
    }
  });
});

await t.test('over TLS, with client certificates and no default user', { skip }, async (t) => {
  for (const [image, build] of [[OLD], [NEW, BUILDS[8.8].conda.bin('')], [VALKEY, BUILDS.valkey.conda.bin('')]]) {
    await t.test(image, async (t) => {
      const tls = tlsData(issue(authority()));
      const spec = {
        tls: { secretName: 'tls', allowPlaintext: false, requireClientCertificate: true },
        users: [{ name: 'shop', passwordSecret: { name: 'shop', key: 'password' }, rules: '~* +@read' }],
        defaultUser: { enabled: false },
      };
      const secrets = { tls, shop: { password: 'secret' } };
      const directives = `${DEBUG}\nrepl-diskless-sync-delay 0`;
      const { server, status } = await LoopbackCluster.create(t, { spec, secrets, directives, build });
      await server.until('a master', ({ role }) => role === 'master');
      await server.as('admin', 'DEBUG', 'POPULATE', '50');
      const site = Object.assign(new LoopbackJobs(t, IMAGES), { servers: [server] });
      site.secrets['demo-redis-internal-tls'] = tls;
      const wanted = { redis: { image }, backup: { claimName: 'dumps' } };
      const backup = await site.backUp('secured', wanted, { status: { tls: status.tls } });
      t.equal(backup.status.keys, 50, readiness(backup).message);
    });
  }
});

await t.test("the server that receives Valkey's dump confirms no write", { skip }, async (t) => {
  const site = new LoopbackJobs(t, IMAGES);
  const master = await site.addServer({ image: VALKEY });
  await master.ask('SET', 'count', 0);
  const counts = new Set();
  let isDone = false;
  const writing = withRedis({ host: '127.0.0.1', port: master.port }, async (send) => {
    while (!isDone) counts.add((await Promise.all([send('INCR', 'count'), send('WAIT', 1, 20)]))[1]);
  });
  for (const name of ['a', 'b', 'c']) {
    t.equal((await site.backUp(name, { redis: { image: VALKEY }, backup: { claimName: 'dumps' } })).status.keys, 1);
  }
  isDone = true;
  await writing;
  t.strictSame([...counts], [0]);
});

await t.test('directives and faults', { skip }, async (t) => {
  const certificates = scratch(t);
  const issuer = await createAuthority(new Date());
  const { certificate, key } = await issueServingCertificate(issuer, ['127.0.0.1'], 1, new Date());
  const files = { 'public.crt': certificate, 'private.key': key, 'ca.crt': issuer.certificate };
  for (const [name, text] of Object.entries(files)) writeFileSync(join(certificates, name), text);
  const s3 = await S3Server.start(t, { certificates, caFile: join(certificates, 'ca.crt') });
  const site = new LoopbackJobs(t);
  site.secrets.ca = files;
  const trusted = s3.spec({ caSecret: { name: 'ca', key: 'ca.crt' } });
  const directives = 'databases 32\ndbfilename "own.rdb"';
  const related = [userConfig(directives)];
  const master = await site.addServer({ directives: `${DEBUG}\n${directives}` });
  await master.ask('DEBUG', 'POPULATE', 200);
  await master.ask('MOVE', 'key:0', 20);
  const backUp = (name, bucket = trusted) => site.backUp(name, { backup: { s3: bucket } }, { related });

  await t.test('a private CA is trusted only when it is given', async (t) => {
    t.equal(readiness(await backUp('refused', s3.spec())).reason, 'CertificateRefused');
    t.equal(readiness(await backUp('trusted')).reason, 'Completed');
  });

  await t.test("the cluster's databases and dbfilename count", async (t) => {
    const [backup, spec] = [await backUp('good'), { restore: { backup: 'good' } }];
    const { pod, status } = await site.restore(spec, [backup]);
    t.equal(status.restore.reason, 'TooFewDatabases');
    await site.restore(spec, [backup, ...related], pod);
    await serve(pod, directives);
    t.equal(await pod.ask('DEBUG', 'DIGEST'), await master.ask('DEBUG', 'DIGEST'));
  });

  await t.test("a PVC with another's dump, or only a log, is left as it is", async (t) => {
    const backup = await backUp('good');
    for (const file of ['dump.rdb', 'appendonlydir/appendonly.aof.manifest']) {
      const pod = await site.newServer();
      mkdirSync(pod.path('data/appendonlydir'));
      pod.write(`data/${file}`, 'theirs');
      const before = readdirSync(pod.path('data'), { recursive: true });
      const { status } = await site.restore({ restore: { backup: 'good' } }, [backup, ...related], pod);
      t.strictSame(
        [status.restore.reason, readdirSync(pod.path('data'), { recursive: true })],
        ['VolumeInUse', before],
      );
    }
  });

  await t.test('a replica that is behind is passed over, so the last write is in the backup', async (t) => {
    const replica = await site.addServer({ directives });
    await replica.as('admin', 'CLIENT', 'PAUSE', '30000', 'WRITE');
    await master.as('admin', 'CONFIG', 'SET', 'min-replicas-max-lag', '0');
    await master.ask('SET', 'last', 1);
    t.hasStrict((await backUp('fresh')).status, { keys: 201, dumps: [{ source: 'demo-redis-0' }] });
    await site.servers.pop().kill();
  });

  await t.test('a backup to an endpoint that is down fails', async (t) => {
    site.after.load = () => s3.stop();
    t.equal(readiness(await backUp('down')).reason, 'StorageUnreachable');
  });
  if (!t.passing()) t.comment(site.log.slice(-3000));
});

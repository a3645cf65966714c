// start.sh, run by a real shell in a scratch directory, with a program in place of the server.
import { mkdirSync, readFileSync, utimesSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import t from 'tap';
import { START_SCRIPT } from '#dist/operators/redis/config/scripts.js';
import { scratch } from '#support/paths.js';
import { mustRun } from '#support/processes.js';
import { lacks } from '#support/programs.js';

const options = { skip: await lacks('/bin/sh', 'od', 'sha1sum') };

/** `files` get times in the order given. Returns the server's arguments and the lines of its working file. */
async function boot(t, { component = 'redis', config = 'appendonly no', files = [], env }) {
  const root = scratch(t);
  const write = (path, text = '', mode = 0o644) => {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text, { mode });
  };
  write('bin/redis-server', '#!/bin/sh\necho "$@"', 0o755);
  write(`etc/redis/${component}.conf`, `${config}\n`);
  write(`run/redis/${component}.conf`, 'replicaof old-master 6379\n');
  mkdirSync(join(root, 'data'));
  for (const [index, file] of files.entries()) {
    write(join('data', file));
    utimesSync(join(root, 'data', file), 1000 * (index + 1), 1000 * (index + 1));
  }
  const script = START_SCRIPT.replace(/\/(?:etc\/redis|run\/redis|data)\//g, (path) => root + path);
  const pod = { POD_NAME: `demo-${component}-0`, NAMESPACE: 'prod', CLUSTER_NAME: 'demo', COMPONENT: component };
  const args = await mustRun('/bin/sh', ['-c', script], { env: { ...pod, PATH: `${root}/bin:/usr/bin:/bin`, ...env } });
  return {
    args: args.replace(root, '').trim(),
    lines: readFileSync(join(root, `run/redis/${component}.conf`), 'utf8')
      .trim()
      .split('\n'),
  };
}

t.test('a server boots parked, whatever an earlier run left, with any password as escapes', options, async (t) => {
  const escaped = String.raw`"\x22\x24\x28\x0a\xc3\xa9"`;
  t.strictSame(await boot(t, { config: 'appendonly yes', env: { REDISCLI_AUTH: '"$(\né' } }), {
    args: '/run/redis/redis.conf',
    lines: [
      'appendonly yes',
      `requirepass ${escaped}`,
      `masterauth ${escaped}`,
      'replica-announce-ip demo-redis-0.demo-redis-peer.prod.svc',
      'replicaof 127.0.0.1 0',
      'replica-priority 0',
    ],
  });
});

t.test('a sentinel has the same id on every start, and knows no master', options, async (t) => {
  const [first, second] = [
    await boot(t, { component: 'sentinel', config: '' }),
    await boot(t, { component: 'sentinel', config: '' }),
  ];
  t.strictSame(first, second);
  t.match(first, {
    args: '--sentinel',
    lines: {
      length: 2,
      0: 'announce-ip demo-sentinel-0.demo-sentinel-peer.prod.svc',
      1: /^sentinel myid [0-9a-f]{40}$/,
    },
  });
});

t.test('the append-only log is used only when it is at least as new as the snapshot', options, async (t) => {
  const startsWithLog = async (...files) =>
    !(await boot(t, { config: 'appendonly yes', files })).lines.includes('appendonly no');
  const [log, off] = ['appendonlydir/appendonly.aof.manifest', '.appendonly-off'];
  t.ok(await startsWithLog(), 'an empty volume');
  t.ok(await startsWithLog(log, 'dump.rdb'), 'it was never off');
  t.ok(await startsWithLog('dump.rdb', off, log), 'it has been turned on since');
  t.notOk(await startsWithLog('dump.rdb'), 'only a snapshot');
  t.notOk(await startsWithLog(log, off, 'dump.rdb'), 'a log from before it was turned off');
});

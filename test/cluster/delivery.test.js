// What is shipped beside the service, each checked by its own program.
import { cpSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { parse } from 'yaml';
import { ANY_PORTS, MAIN } from '#support/cli.js';
import { CHART } from '#support/lab/helm.js';
import { ROOT, scratch } from '#support/paths.js';
import { mustRun, run } from '#support/processes.js';
import { condaEnvironment, debianProgram, lacks } from '#support/programs.js';

const promtool = debianProgram('prometheus', 'promtool');
const actionlint = condaEnvironment('actionlint', ['actionlint=1.7.12', 'shellcheck']);
const ALERTS = join(CHART, 'monitoring', 'alerts.yaml');
const OF_DEMO = { parent_namespace: 'shop', parent: 'demo' };
const DAY = 86_400;

const series = (name, labels, values) => {
  const pairs = Object.entries(labels).map(([key, value]) => `${key}="${value}"`);
  return { series: `keelhook_${name}{${pairs}}`, values };
};
/** For each alert: series on which it has fired after an hour, series on which it must not, and its labels. */
const CASES = {
  KeelhookDown: [[series('build_info', {}, '1x40')], [series('build_info', {}, '1x60')]],
  KeelhookCallsFailing: ['Internal', 'StaleRequest'].map((outcome) => [
    series('calls_total', { outcome }, '0+1x60'),
    series('calls_total', { outcome: 'ok' }, '0+9x60'),
  ]),
  KeelhookCertificateExpiring: [13, 15].map((days) => [
    series('certificate_expiry_timestamp_seconds', {}, `${days * DAY}+0x60`),
  ]),
  KeelhookCredentialsUnreadable: ['1+0x60', '0+0x60'].map((values) => [series('credentials_unreadable', {}, values)]),
  KeelhookParentsHeld: [
    ...['InvalidSpec', 'Paused'].map((reason) => [series('held_calls_total', { kind: 'K', reason }, '1+0x29 2+0x30')]),
    { kind: 'K', reason: 'InvalidSpec' },
  ],
  KeelhookObservationsFailing: [
    ...['0+6x60', '0+0x50 0+6x10'].map((values) => [series('failed_observations_total', { kind: 'K' }, values)]),
    { kind: 'K' },
  ],
  KeelhookEffectsFailing: [
    ...['failed', 'done'].map((outcome) => [series('effects_total', { kind: 'K', type: 'patch', outcome }, '0+1x60')]),
    { kind: 'K', type: 'patch' },
  ],
  RedisIsNotSynced: ['0+6x40 240+0x19', '0+6x60'].map((values) => [
    series('redis_has_master', OF_DEMO, '1x40'),
    series('calls_total', { route: 'sync', kind: 'RedisCluster' }, values),
  ]),
  RedisHasNoMaster: [
    ...['1+0x50 0+0x10', '1+0x58 0 0'].map((values) => [series('redis_has_master', OF_DEMO, values)]),
    OF_DEMO,
  ],
  RedisSavesFailing: [
    ...['1+0x60', '0+0x60'].map((values) => [series('redis_servers_failing_saves', OF_DEMO, values)]),
    OF_DEMO,
  ],
  RedisBackupStale: [
    ...['-7200+0x60', '0+0x60'].map((values) => [series('redis_backup_due_timestamp_seconds', OF_DEMO, values)]),
    OF_DEMO,
  ],
  RedisCertificateExpiring: [
    ...[6, 8].map((days) => [series('redis_certificate_expiry_timestamp_seconds', OF_DEMO, `${days * DAY}+0x60`)]),
    OF_DEMO,
  ],
};

t.test(
  'each alert fires on its fault alone, and has a remedy in the manual',
  { skip: await promtool.install() },
  async (t) => {
    const rules = parse(readFileSync(ALERTS, 'utf8')).groups.flatMap((group) => group.rules);
    const manual = readFileSync(join(ROOT, 'docs', 'operate', 'monitoring.md'), 'utf8');
    t.strictSame(
      rules.map(({ alert }) => alert),
      Object.keys(CASES),
    );
    for (const {
      alert,
      labels: { severity },
    } of rules) {
      const [faulty, sound, labels = {}] = CASES[alert];
      const expr = `ALERTS{alertname="${alert}",alertstate="firing"}`;
      const firing = series('', { alertname: alert, alertstate: 'firing', severity, ...labels }).series.replace(
        'keelhook_',
        'ALERTS',
      );
      const tests = [
        [faulty, [{ labels: firing, value: 1 }]],
        [sound, []],
      ].map(([input_series, exp_samples]) => ({
        ...{ interval: '1m', input_series },
        promql_expr_test: [{ expr, eval_time: '1h', exp_samples }],
      }));
      const file = join(scratch(t), 'test.json');
      writeFileSync(file, JSON.stringify({ rule_files: [ALERTS], evaluation_interval: '1m', tests }));
      const { code, stdout, stderr } = await run(promtool.path, ['test', 'rules', file]);
      t.equal(code, 0, `${alert} ${code === 0 ? '' : stdout + stderr}`);
      t.match(manual, `| \`${alert}\``);
    }
  },
);

t.test('actionlint accepts the release workflow', { skip: await actionlint.install() }, async (t) => {
  const flags = [`-shellcheck=${actionlint.bin('shellcheck')}`, join(ROOT, '.github', 'workflows', 'release.yaml')];
  t.strictSame(await run(actionlint.bin('actionlint'), flags), { code: 0, stdout: '', stderr: '' });
});

t.test("Skaffold's hook makes the certificates once, and then touches no watched file", async (t) => {
  const cwd = scratch(t);
  cpSync(join(ROOT, 'bundle'), join(cwd, 'bundle'), { recursive: true });
  writeFileSync(
    join(cwd, 'package.json'),
    JSON.stringify({ type: 'module', version: '1', description: 'A copy.', scripts: { build: 'true' } }),
  );
  const [program, ...args] = parse(readFileSync(join(ROOT, 'skaffold.yaml'), 'utf8')).manifests.hooks.before[0].host
    .command;
  const written = async () => (await mustRun(program, args, { cwd }), statSync(join(cwd, 'certs', 'tls.crt')).mtimeMs);
  t.equal(await written(), await written());
});

const needsNamespace =
  process.getuid() === 0 || process.env.CI ? await lacks('unshare', 'ip', 'curl') : 'it needs root';

t.test(
  'with no --host, the service answers on IPv4 and IPv6, whichever there is',
  { skip: needsNamespace },
  async (t) => {
    const cwd = scratch(t);
    writeFileSync(join(cwd, 'token'), 'token');
    const script = (change) => `ip link set lo up; ${change}
    "$1" "$2" serve --plain-http --token-file=token --drain-seconds=0 ${ANY_PORTS.slice(0, 2).join(' ')} --ops-port=8080 2>log &
    until grep -qs . log; do sleep 0.1; done
    for host in 127.0.0.1 '[::1]'; do curl -s --noproxy '*' "http://$host:8080/readyz" || echo none; done
    kill $!; wait; rm log`;
    for (const [change, answers] of [
      ['', 'ok\nok\n'],
      ['ip address del 127.0.0.1/8 dev lo', 'none\nok\n'],
      ['echo 1 >/proc/sys/net/ipv6/conf/all/disable_ipv6', 'ok\nnone\n'],
    ])
      t.equal(
        await mustRun('unshare', ['--net', 'sh', '-c', script(change), 'sh', process.execPath, MAIN], { cwd }),
        answers,
      );
  },
);

import { symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { keelhook } from '#support/cli.js';
import { scratch } from '#support/paths.js';
import { freePorts } from '#support/processes.js';

// test/cluster/kubeconfig.test.js has the same with kubectl.
t.test('with no kubectl and no cluster, they exit with 2, say why, and show no credential', async (t) => {
  const cwd = scratch(t);
  const [port] = await freePorts(1);
  const config = {
    'current-context': 'closed',
    clusters: [{ name: 'closed', cluster: { server: `https://127.0.0.1:${port}` } }],
    users: [{ name: 'admin', user: { token: 'marker' } }],
    contexts: [{ name: 'closed', context: { cluster: 'closed', user: 'admin' } }],
  };
  writeFileSync(join(cwd, 'config'), JSON.stringify(config));
  writeFileSync(join(cwd, 'broken'), 'users: [{token: marker');
  symlinkSync('/usr/bin/env', join(cwd, 'env'));
  for (const [args, cause] of [
    [['install'], 'there is no kubeconfig'],
    [['install', '--kubeconfig=absent'], 'there is no kubeconfig at absent'],
    [['adopt', '--kubeconfig=broken'], 'the kubeconfig cannot be loaded'],
    [['adopt', '--kubeconfig=config', '--context=other'], 'has no context "other"'],
    [['doctor', '--kubeconfig=config'], 'the API server cannot be reached: ECONNREFUSED'],
    [['install', '--kubeconfig=config', '--rotate-ca', '--no-wait'], 'cannot be used with'],
  ]) {
    const result = await keelhook(args, { cwd, env: { HOME: cwd, PATH: cwd } });
    t.match(result, { code: 2, stderr: cause }, args.join(' '));
    t.notMatch(result.stdout + result.stderr, 'marker');
  }
});

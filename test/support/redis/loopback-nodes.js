// Plain Redis 7.0 servers in cluster mode, on loopback.
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { scratch } from '../paths.js';
import { eventually, freePorts, start } from '../processes.js';
import { SERVER_BINARY, withRedis } from './server.js';

/** Each has `port`, `id`, `ask(...command)` and `askTogether(commands)`. They have all met. `directives` are further arguments. */
export async function startNodes(t, count, directives = []) {
  const [directory, ports] = [scratch(t), await freePorts(2 * count)];
  const program = join(directory, 'redis-server');
  symlinkSync(SERVER_BINARY, program);
  const launch = async (_item, index) => {
    const [port, busPort] = ports.slice(2 * index);
    const settings = {
      ...{
        bind: '127.0.0.1',
        port,
        dir: directory,
        dbfilename: `${index}.rdb`,
        save: '',
        'repl-diskless-sync-delay': 0,
      },
      ...{ 'cluster-enabled': 'yes', 'cluster-port': busPort, 'cluster-config-file': `${index}.conf` },
      ...{ 'cluster-allow-replica-migration': 'no', 'cluster-require-full-coverage': 'no' },
    };
    const server = start(program, [
      ...Object.entries(settings).flatMap(([name, value]) => [`--${name}`, String(value)]),
      ...directives,
    ]);
    t.teardown(() => server.stop());
    const askTogether = (commands) =>
      withRedis({ host: '127.0.0.1', port }, (send) => Promise.all(commands.map((command) => send(...command))));
    const ask = async (...command) => (await askTogether([command]))[0];
    const id = await eventually('the server', () => ask('CLUSTER', 'MYID'));
    await ask('CLUSTER', 'SET-CONFIG-EPOCH', index + 1);
    return { port, busPort, id, ask, askTogether };
  };
  const nodes = await Promise.all(Array.from({ length: count }, launch));
  for (const [index, node] of nodes.entries()) {
    for (const { port, busPort } of nodes.slice(0, index))
      await node.ask('CLUSTER', 'MEET', '127.0.0.1', port, busPort);
  }
  for (const node of nodes) {
    await eventually('them to meet', async () => {
      const table = await node.ask('CLUSTER', 'NODES');
      return nodes.every(({ id }) => table.includes(id));
    });
  }
  return nodes;
}

// The table by which admission judges a change of image, against what real servers write and read.
import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { readServer } from '#dist/operators/redis/live/server-replies.js';
import { canRead } from '#dist/operators/redis/shared/dump-formats.js';
import { scratch } from '#support/paths.js';
import { eventually, freePorts, start } from '#support/processes.js';
import { condaEnvironment } from '#support/programs.js';
import { withRedis } from '#support/redis/server.js';

const VERSIONS = { redis: ['7.0.12', '7.2.11', '7.4.7', '8.6.2', '8.8.0'], valkey: ['9.0.3', '9.1.0'] };
const builds = Object.entries(VERSIONS).flatMap(([product, versions]) =>
  versions.map((version) => ({
    ...{ product, version, series: version.replace(/\.\d+$/, ''), name: `${product} ${version}` },
    conda: condaEnvironment(`${product}-${version}`, [`${product}-server=${version}`]),
  })),
);
let skip = false;
for (const { conda } of builds) skip ||= await conda.install();

/** Resolves to what `use` gives, or to `undefined` if the server exits as it starts. */
async function withServer({ product, conda }, directory, use, flags = []) {
  const [port] = await freePorts(1);
  const args = ['--bind', '127.0.0.1', '--port', String(port), '--dir', directory, '--save', '', ...flags];
  const server = start(conda.bin(`${product}-server`), args);
  try {
    await eventually('the server', () => !server.isRunning() || server.stdout.includes('Ready to accept'));
    return server.isRunning() ? await withRedis({ host: '127.0.0.1', port }, use) : undefined;
  } finally {
    await server.stop();
  }
}

for (const writer of builds) {
  await t.test(`a dump of ${writer.name}`, { skip }, async (t) => {
    const source = scratch(t);
    await withServer(writer, source, async (send) => {
      await send('SET', 'key', 'value');
      await send('SAVE');
      t.equal((await readServer(send)).version, writer.name);
    });
    const isLoadedBy = async (reader, flags) => {
      const directory = scratch(t);
      copyFileSync(join(source, 'dump.rdb'), join(directory, 'dump.rdb'));
      return (await withServer(reader, directory, (send) => send('GET', 'key'), flags)) === 'value';
    };
    for (const reader of builds) t.equal(canRead(reader, writer), await isLoadedBy(reader), reader.name);
    t.ok(await isLoadedBy(builds.at(-1), ['--rdb-version-check', 'relaxed']), 'Valkey, relaxed');
  });
}

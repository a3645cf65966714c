// The real buildah runs the Dockerfile, over a base that is made here from conda-forge's Node.js and BusyBox.
import { cpSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { EXAMPLES, ROOT, scratch } from '#support/paths.js';
import { mustRun } from '#support/processes.js';
import { installDebianPackages } from '#support/programs.js';
import { addNodejs, dockerStages, nodejs } from '#support/service/image.js';

const PACKAGES = { buildah: '/usr/bin/buildah', 'busybox-static': '/bin/busybox' };
const skip =
  (process.getuid() !== 0 && 'it needs root') || (await installDebianPackages(PACKAGES)) || (await nodejs.install());

async function makeBase(rootfs) {
  await addNodejs(rootfs);
  cpSync(join(nodejs.prefix, 'lib/node_modules'), join(rootfs, 'usr/local/lib/node_modules'), { recursive: true });
  symlinkSync('../lib/node_modules/npm/bin/npm-cli.js', join(rootfs, 'usr/local/bin/npm'));
  for (const directory of ['bin', 'usr/bin', 'tmp', 'root']) mkdirSync(join(rootfs, directory), { recursive: true });
  cpSync('/bin/busybox', join(rootfs, 'bin/busybox'));
  for (const path of ['bin/sh', 'usr/bin/env']) symlinkSync('/bin/busybox', join(rootfs, path));
}

t.test('buildah builds the Dockerfile, and the image runs the command as its own user', { skip }, async (t) => {
  const [storage, rootfs] = [scratch(t), scratch(t)];
  const flags = ['--storage-driver=vfs', `--root=${storage}/root`, `--runroot=${storage}/run`];
  const buildah = async (...args) =>
    (await mustRun('buildah', [...flags, ...args], { env: { BUILDAH_ISOLATION: 'chroot' } })).trim();
  await makeBase(rootfs);
  const base = await buildah('from', 'scratch');
  await buildah('copy', base, rootfs, '/');
  // The build fetches packages from wherever this machine does.
  const registry = (await mustRun('npm', ['config', 'get', 'registry'])).trim();
  const trusted = [process.env.NODE_EXTRA_CA_CERTS].filter(Boolean);
  for (const file of trusted) await buildah('copy', base, file, '/ca.pem');
  const variables = [
    'PATH=/usr/local/bin:/usr/bin:/bin',
    `npm_config_registry=${registry}`,
    ...trusted.map(() => 'NODE_EXTRA_CA_CERTS=/ca.pem'),
  ];
  await buildah('config', ...variables.map((variable) => `--env=${variable}`), base);
  await buildah('commit', '--rm', base, `docker.io/library/${dockerStages()[0].base}`);

  await buildah('build', '--pull-never', '--tag=keelhook', ROOT);
  const { config } = JSON.parse(await buildah('inspect', '--type=image', 'keelhook')).OCIv1;
  t.hasStrict(config, { User: '1000:1000', Cmd: ['serve'] });
  const container = await buildah('from', '--pull-never', 'keelhook');
  const inImage = (...args) =>
    buildah('run', `--volume=${EXAMPLES}:/examples:ro`, container, '--', ...config.Entrypoint, ...args);
  t.equal(await inImage('--version'), JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8')).version);
  t.match(await inImage('check', '/examples'), /\d+ allowed, 0 denied/);
});

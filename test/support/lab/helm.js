// The real helm, with our chart.
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { ROOT, scratch } from '../paths.js';
import { run } from '../processes.js';
import { condaEnvironment } from '../programs.js';

const VERSION = process.env.KEELHOOK_TEST_HELM ?? '4.2.0';

export const CHART = join(ROOT, 'charts', 'keelhook');
export const helmProgram = condaEnvironment(`helm-${VERSION}`, [`kubernetes-helm=${VERSION}`]);
/** Applied server-side, as Helm 4 would, each later change conflicts with the fields that `keelhook install` manages. */
export const TAKE_OVER = ['--take-ownership', ...(VERSION.startsWith('3.') ? [] : ['--server-side=false'])];

/** Returns `helm(args, values)` for the namespace. With no kubeconfig it can only render. */
export function helmIn(t, namespace, kubeconfig) {
  const home = scratch(t);
  const env = { HOME: home, KUBECONFIG: kubeconfig ?? join(home, 'none') };
  return (args, values) => {
    writeFileSync(join(home, 'values.json'), JSON.stringify(values ?? {}));
    const flags = [`--namespace=${namespace}`, ...(values ? [`--values=${join(home, 'values.json')}`] : [])];
    return run(helmProgram.bin('helm'), [...args, ...flags], { env });
  };
}

export function imageValues(reference) {
  const [repository, tag] = reference.split(':');
  return { image: { repository, tag } };
}

/** The values with which the chart runs `program` as its own Metacontroller. */
export async function loadMetacontroller(t, node, program) {
  const rootfs = scratch(t);
  mkdirSync(join(rootfs, 'usr/bin'), { recursive: true });
  symlinkSync(`/usr/local/bin/${basename(program)}`, join(rootfs, 'usr/bin/metacontroller'));
  const image = await node.loadImage('metacontroller:v4.17.2', rootfs, [program]);
  // Both would otherwise listen on every interface.
  return { enabled: true, image, extraArgs: ['--metrics-address=0', '--health-probe-bind-address=0'] };
}

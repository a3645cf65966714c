// A cluster whose pods really run, sealed in network and mount namespaces with no route out.
import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { mustRun } from '../processes.js';
import { lacks } from '../programs.js';
import { cleanUpWith, connect, lacksControlPlane, scriptEnvironment } from './control-plane.js';

const SCRIPT = join(import.meta.dirname, 'node.sh');
const STATE_VARIABLE = 'LAB_NODE_STATE';

async function lacksNode() {
  if (process.getuid() === 0 && existsSync('/sys/fs/cgroup/cpuset')) {
    return (await lacks('apt-get', 'nsenter', 'unshare')) || lacksControlPlane();
  }
  const reason = 'the node needs root and cgroup v1';
  if (process.env.CI) throw new Error(reason);
  return reason;
}

/**
 * Runs `scenario(t, node)` where pod and Service addresses can be reached, by running this test file a second time
 * inside the cluster's network. `install()` runs before that, while packages can still be fetched, and returns why
 * the test must be skipped, or `false`. Pass `{ plane: node.plane }` to `startLab`. With `workers`, there
 * are that many nodes beside the control plane; otherwise it is the one node itself.
 */
export async function testOnNode(root, name, { install, workers = 0 }, scenario) {
  const inside = process.env[STATE_VARIABLE];
  // Not in the root itself, which ends with its clean-up whenever it is idle after an assertion.
  if (inside) return root.test('the scenario', { timeout: root.options.timeout }, (t) => scenario(t, nodeAt(inside)));
  return root.test(name, { skip: (await lacksNode()) || (await install?.()) }, async (t) => {
    const state = mkdtempSync(join(tmpdir(), 'keelhook-node-'));
    const env = { ...scriptEnvironment(state), LAB_WORKERS: String(workers) };
    const cleanUp = cleanUpWith(SCRIPT, ['down', state], env);
    t.teardown(() => {
      cleanUp();
      if (t.passing()) rmSync(state, { recursive: true, force: true });
      else console.error(`The node's logs are in ${state}`);
    });
    await mustRun('bash', [SCRIPT, 'up', state], { env });
    const options = { env: { ...process.env, ...env, [STATE_VARIABLE]: state }, timeout: root.options.timeout };
    await t.spawn('bash', [SCRIPT, 'exec', state, process.execPath, process.argv[1]], options, 'inside its network');
  });
}

function nodeAt(state) {
  return {
    plane: connect(state),
    /** A worker goes silent for good, as in a power failure. */
    lose: (name) => mustRun('bash', [SCRIPT, 'lose', state, name]),
    /** Loads `rootfs`, busybox and the host's `programs` with their libraries as an image. Returns its reference. */
    async loadImage(nameAndTag, rootfs, programs = [], config = undefined) {
      const env = config && { IMAGE_CONFIG: JSON.stringify(config).slice(1, -1) };
      await mustRun('bash', [SCRIPT, 'image', state, nameAndTag, rootfs, ...programs], { env });
      return `localhost/${nameAndTag}`;
    },
  };
}

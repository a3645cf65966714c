// The control plane and the node that all histories of a run share, inside the sandbox.
import { mkdirSync, mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Load } from './load.js';
import { Node } from './node/index.js';
import { Plane } from './plane.js';
import { STATE } from './sandbox.js';

export async function startLab({
  checkout,
  upgradeFrom,
  parallel,
  keep,
  driverFlags,
  output = mkdtempSync(join(tmpdir(), 'keelhook-torture-')),
}) {
  mkdirSync(output, { recursive: true });
  const node = new Node(join(STATE, 'node'));
  const plane = new Plane(join(STATE, 'plane'), output, upgradeFrom ?? checkout);
  plane.driverFlags = driverFlags;
  await node.network.start();
  await plane.install();
  await node.join(plane.api);
  return { node, plane, load: new Load(node.shell), checkout, parallel, output, keepsLogs: keep };
}

export async function stopLab({ plane, node }) {
  await plane.stop(['keelhook', 'driver']);
  node.store.stop();
}

// Not Pravega: images whose containers only open the ports that its probes check, so that its pods can become ready.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const LISTENER = 'trap "exit 0" TERM; for port in 3181 9090 12345; do httpd -p $port; done; sleep 86400 & wait';

export async function loadPravegaPlaceholders(node, rootfs, versions) {
  mkdirSync(join(rootfs, 'opt/bookkeeper/bin'), { recursive: true });
  writeFileSync(join(rootfs, 'opt/bookkeeper/bin/bookkeeper'), '#!/bin/sh\n', { mode: 0o755 });
  for (const name of ['pravega', 'bookkeeper']) {
    for (const version of versions) {
      await node.loadImage(`pravega/${name}:${version}`, rootfs, [], { Entrypoint: ['sh', '-c', LISTENER] });
    }
  }
}

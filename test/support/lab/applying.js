import { setTimeout as sleep } from 'node:timers/promises';
import { prestoCluster } from '../presto/index.js';

/** Runs `disturb` beside two streams of `kubectl apply`, each call of which changes a spec and so needs both webhooks. */
export async function assertNoApplyFails(t, lab, namespace, disturb, { pauseMs = 0 } = {}) {
  const results = [];
  let isOver = false;
  const streams = ['a', 'b'].map(async (name) => {
    for (let count = 1; !isOver; count++) {
      const manifest = prestoCluster(
        { workers: count },
        { namespace, name, annotations: { 'keelhook/paused': 'true' } },
      );
      results.push(await lab.kubectl(['apply', '--validate=false', '-f', '-'], manifest));
      await sleep(pauseMs);
    }
  });
  await sleep(1000)
    .then(disturb)
    .then(() => sleep(7000))
    .finally(() => (isOver = true));
  await Promise.all(streams);
  t.strictSame(
    results.filter(({ code }) => code !== 0),
    [],
    `none of ${results.length} calls failed`,
  );
  t.ok(results.length > (pauseMs === 0 ? 20 : 10));
}

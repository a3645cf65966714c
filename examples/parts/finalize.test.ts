import assert from 'node:assert/strict';
import { test } from 'node:test';
import { applyManifest, healthyCluster, type Manifest, settle, type Step, type World } from 'keelhook/testing';
import notebook from './finalize.ts';

const notes: Manifest<typeof notebook> = {
  apiVersion: 'example.com/v1',
  kind: 'Notebook',
  metadata: { name: 'notes' },
  spec: { archive: 'attic' },
};
const active = await settle(notebook, await applyManifest(notebook, notes));
const metadata = { ...active.parent.metadata, deletionTimestamp: '2030-01-01T00:00:00Z' };

/** How a deletion ends, when `cluster` plays the rest of the cluster. */
async function deleted(cluster: (step: Step) => World) {
  let finalized: boolean | undefined;
  const react = (step: Step) => {
    finalized = step.finalized;
    return cluster(step);
  };
  const { parent, children } = await settle(notebook, { ...active, parent: { ...active.parent, metadata } }, { react });
  return { finalized, phase: parent.status?.phase, kinds: children.map(({ kind }) => kind) };
}

const kinds = ['Job', 'PersistentVolumeClaim'];

test('the volume stays while the Job runs', async () => {
  assert.deepEqual(await deleted(({ world }) => world), { finalized: false, phase: 'Archiving', kinds });
});

test('and after it has failed', async () => {
  const status = { conditions: [{ type: 'Failed', status: 'True' }] };
  const failing = ({ world }: Step) => ({
    ...world,
    children: world.children.map((child) => (child.kind === 'Job' ? { ...child, status } : child)),
  });
  assert.deepEqual(await deleted(failing), { finalized: false, phase: 'ArchiveFailed', kinds });
});

test('the notebook goes once the Job is complete', async () => {
  assert.deepEqual(await deleted(healthyCluster), { finalized: true, phase: 'Archived', kinds });
});

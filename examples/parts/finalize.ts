// finalize: a deleted Notebook stays until a Job has copied its volume to an archive.
import { child, defineOperator, field, hold, jobs, persistentVolumeClaims, problem, taskJob } from 'keelhook';
import { trueCondition } from 'keelhook';

export default defineOperator({
  name: 'notebook',
  resource: { group: 'example.com', version: 'v1', kind: 'Notebook', plural: 'notebooks', description: 'A volume.' },
  schema: {
    spec: field.block('What to keep.', {
      archive: field.string('A PVC that user 1000 can write. It gets a copy on deletion.', { format: 'objectName' }),
    }),
    status: field.block('How it is doing.', {
      phase: field.choice('Its phase.', ['Active', 'Archiving', 'ArchiveFailed', 'Archived']),
    }),
  },
  children: [persistentVolumeClaims, jobs],

  *validate({ metadata: { name }, spec }) {
    if (name.length > 55) yield problem(['metadata', 'name'], "must be at most 55 characters, for its Job's name");
    if (spec.archive === name) yield problem(['spec', 'archive'], 'must not be the volume that is deleted');
  },

  plan({ parent: { metadata } }) {
    const spec = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
    const claim = child(persistentVolumeClaims, { metadata: { name: metadata.name }, spec });
    return { children: [claim], status: { phase: 'Active' } };
  },

  finalize({ parent: { metadata, spec }, children }) {
    const { name, uid } = metadata;
    const job = children.get(jobs, `${name}-archive`);
    // Here too, a child that is left out is deleted.
    const kept = children.all().map(hold);
    if (trueCondition(job?.status, 'Complete')) {
      return { children: kept, status: { phase: 'Archived' }, finalized: true };
    }
    if (job !== undefined) {
      // Deleting a failed Job starts another attempt.
      const phase = trueCondition(job.status, 'Failed') ? 'ArchiveFailed' : 'Archiving';
      return { children: kept, status: { phase }, finalized: false };
    }
    const claims = Object.entries({ data: name, archive: spec.archive });
    const copy = taskJob({
      metadata: { name: `${name}-archive` },
      container: {
        name: 'copy',
        image: 'docker.io/busybox:1.37',
        command: ['tar', '-czf', `/archive/${name}-${uid}.tgz`, '-C', '/data', '.'],
        volumeMounts: claims.map(([volume]) => ({ name: volume, mountPath: `/${volume}` })),
      },
      pod: { volumes: claims.map(([volume, claimName]) => ({ name: volume, persistentVolumeClaim: { claimName } })) },
      limits: { backoffLimit: 2 },
    });
    return { children: [...kept, copy], status: { phase: 'Archiving' }, finalized: false };
  },
});

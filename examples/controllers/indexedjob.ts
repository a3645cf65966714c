// Runs one pod for each index, a few at a time. Each finds its index in JOB_INDEX. Delete a failed pod to retry it.
import { child, condition, conditionsField, defineOperator, field, hasEnded } from 'keelhook';
import { type Pod, pods, type PodTemplate } from 'keelhook';

const count = (description: string) => field.integer(description, 0, 1000);

function podOf(template: PodTemplate, name: string, index: number): Pod {
  const containers = (template.spec?.containers ?? []).map((container) => ({
    ...container,
    env: [...(container.env ?? []), { name: 'JOB_INDEX', value: String(index) }],
  }));
  const { labels, annotations } = template.metadata ?? {};
  return child(pods, {
    metadata: { name, labels, annotations },
    spec: { restartPolicy: 'Never', ...template.spec, containers },
  });
}

export default defineOperator({
  name: 'indexedjob',
  resource: {
    group: 'example.com',
    version: 'v1',
    kind: 'IndexedJob',
    plural: 'indexedjobs',
    description: 'Work in numbered parts.',
  },
  schema: {
    spec: field.block('The work.', {
      completions: count('How many parts it has.'),
      parallelism: count('How many run at once.'),
      template: field.opaque<PodTemplate>('The pod. An edit applies to the parts that have not started.'),
    }),
    status: field.block('The progress.', {
      active: count('Parts that run.'),
      succeeded: count('Parts that are done.'),
      failed: count('Parts that failed.'),
      conditions: conditionsField,
    }),
  },
  children: [{ ...pods, update: 'OnDelete' }],
  plan({ parent: { metadata, spec }, children }) {
    const all = Array.from({ length: spec.completions }, (_, index) =>
      podOf(spec.template, `${metadata.name}-${index}`, index),
    );
    const started = all.flatMap((pod) => children.find(pod) ?? []);
    const active = started.filter((pod) => !hasEnded(pod)).length;
    const succeeded = started.filter(({ status }) => status?.phase === 'Succeeded').length;
    const next = all.filter((pod) => !children.find(pod)).slice(0, Math.max(spec.parallelism - active, 0));
    const isDone = succeeded === spec.completions;
    const message = `${succeeded} of ${spec.completions} parts are done`;
    return {
      children: [...all.filter((pod) => children.find(pod)), ...next],
      status: {
        active,
        succeeded,
        failed: started.length - active - succeeded,
        conditions: [condition('Complete', isDone, isDone ? 'Done' : 'Unfinished', message)],
      },
    };
  },
});

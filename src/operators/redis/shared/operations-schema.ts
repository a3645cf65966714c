// The fields for metrics and for a switchover on request, which are the same in every mode.
import { field, optionalBlock, resourcesField, type Static } from '../../../kit/index.ts';

export const EXPORTER_DEFAULTS = {
  image: 'docker.io/oliver006/redis_exporter:v1.99.0',
  // As both requests and limits, so that a pod keeps its class of service.
  resources: { cpu: '100m', memory: '128Mi' },
};

export const metricsField = optionalBlock('A Prometheus exporter beside each server and sentinel.', {
  enabled: field.boolean('Whether to run it. A change restarts the pods. Default: false.'),
  image: field.string(`An image of redis_exporter. Default: ${EXPORTER_DEFAULTS.image}.`, { format: 'image' }),
  resources: resourcesField,
  podMonitor: optionalBlock('The PodMonitor, which needs the setting podMonitors.', {
    enabled: field.boolean('Whether to make it. Default: true.'),
    labels: field.map(
      'Labels by which a Prometheus selects it.',
      field.text('A value.', { format: 'labelValue' }),
      'labelKey',
    ),
    intervalSeconds: field.integer("The time between scrapes. Default: Prometheus's own.", 1, 86_400),
  }),
});

export const switchoverField = field.block('What became of the switchover-to annotation, which acts once.', {
  request: field.string("The annotation's value."),
  requestTime: field.string('When it was first seen.'),
  phase: field.choice('Completed once the pod has been seen as the master.', ['Pending', 'Completed', 'Failed']),
  ...field.optional({ message: field.string('What it waits for, or why it failed.') }),
});

export type SwitchoverStatus = Static<typeof switchoverField>;

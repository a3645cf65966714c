// A real Prometheus, set up from a cluster's PodMonitor as the Prometheus operator would.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { openCrd } from '../lab/metacontroller.js';
import { scratch } from '../paths.js';
import { freePorts, start } from '../processes.js';
import { prometheus } from '../redis/prometheus.js';

export { prometheus };

const POD_MONITOR = { apiVersion: 'monitoring.coreos.com/v1', kind: 'PodMonitor' };

/** Options for `startLab`. */
export const POD_MONITORS = {
  settings: ['presto.podMonitors=true'],
  foreignCrds: JSON.stringify(openCrd('monitoring.coreos.com', 'v1', POD_MONITOR.kind)),
};

async function jobOf({ api, plane }, { metadata: { name, namespace }, spec }) {
  const [{ port, interval, basicAuth }] = spec.podMetricsEndpoints;
  const read = async (selector) => {
    const { data } = await api.get({ apiVersion: 'v1', kind: 'Secret' }, namespace, selector.name);
    return Buffer.from(data[selector.key], 'base64').toString();
  };
  const meta = (label) => [`__meta_kubernetes_${label}`];
  const keep = (label, regex) => ({ action: 'keep', source_labels: meta(label), regex });
  const copy = (label, to) => ({ source_labels: meta(label), target_label: to });
  return {
    job_name: name,
    scrape_interval: interval ?? '5s',
    basic_auth: { username: await read(basicAuth.username), password: await read(basicAuth.password) },
    kubernetes_sd_configs: [{ role: 'pod', kubeconfig_file: plane.kubeconfig, namespaces: { names: [namespace] } }],
    relabel_configs: [
      keep('pod_container_port_name', port),
      ...Object.entries(spec.selector.matchLabels).map(([key, value]) => keep(`pod_label_${key}`, value)),
      ...spec.selector.matchExpressions.map(({ key, values }) => keep(`pod_label_${key}`, values.join('|'))),
      copy('namespace', 'namespace'),
      ...spec.podTargetLabels.map((key) => copy(`pod_label_${key}`, key)),
    ],
  };
}

/** Resolves to a function that gives the series of a query. */
export async function scrape(t, lab, { metadata: { name, namespace } }) {
  const job = await jobOf(lab, await lab.api.get(POD_MONITOR, namespace, `${name}-presto`));
  const [port] = await freePorts(1);
  t.teardown(() => server.stop());
  const cwd = scratch(t);
  writeFileSync(join(cwd, 'prometheus.yml'), JSON.stringify({ scrape_configs: [job] }));
  const server = start(prometheus.bin('prometheus'), [`--web.listen-address=127.0.0.1:${port}`], { cwd });
  return async (query) => {
    const { data } = await (
      await fetch(`http://127.0.0.1:${port}/api/v1/query?query=${encodeURIComponent(query)}`)
    ).json();
    return data.result;
  };
}

// A real Prometheus that finds a cluster's pods as its PodMonitor describes them.
import { writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { selectorText } from '#dist/kit/kube/objects.js';
import { openCrd } from '../lab/metacontroller.js';
import { scratch } from '../paths.js';
import { eventually, freePorts, start } from '../processes.js';
import { condaEnvironment } from '../programs.js';
import { exporter } from './exporter.js';
import { SLOW } from './lab.js';

/** Debian's is built without Kubernetes' service discovery. */
export const prometheus = condaEnvironment('prometheus-2.34', ['prometheus=2.34.0']);
const POD_MONITOR = { apiVersion: 'monitoring.coreos.com/v1', kind: 'PodMonitor' };

/** Options for `startLab`. */
export const POD_MONITORS = {
  settings: ['redis.podMonitors=true'],
  foreignCrds: JSON.stringify(openCrd('monitoring.coreos.com', 'v1', POD_MONITOR.kind)),
};

export const installMonitoring = async () => (await exporter.install()) || prometheus.install();

export function loadExporterImage(t, node) {
  return node.loadImage('redis_exporter:1', scratch(t), [exporter.path], { Entrypoint: [basename(exporter.path)] });
}

/** Resolves to an assertion on the pods for which a query has a result. */
export async function monitor(t, { lab, namespace, name }) {
  const ask = await scrape(t, lab, namespace, `${name}-redis`);
  const podsWhere = async (query) => (await ask(query)).map(({ metric }) => metric.pod).sort();
  return async (query, expected) => {
    let found;
    const matches = async () => String((found = await podsWhere(query))) === String(expected);
    await eventually(query, matches, { ...SLOW, seconds: 90 }).catch(({ message }) => t.comment(message));
    t.strictSame(found, expected, query);
  };
}

/** Starts a Prometheus for a PodMonitor. Resolves to a function that gives the series of a query. */
export async function scrape(t, { api, plane }, namespace, name) {
  return startPrometheus(t, scrapeConfigOf(await api.get(POD_MONITOR, namespace, name), plane.kubeconfig));
}

/** The part of the Prometheus operator. */
function scrapeConfigOf({ metadata, spec }, kubeconfig) {
  const [{ port, interval }] = spec.podMetricsEndpoints;
  const plain = (label) => label.replace(/\W/g, '_');
  const discovery = {
    ...{ role: 'pod', kubeconfig_file: kubeconfig, namespaces: { names: [metadata.namespace] } },
    selectors: [{ role: 'pod', label: selectorText(spec.selector.matchLabels) }],
  };
  const copies = {
    name: 'pod',
    ...Object.fromEntries((spec.podTargetLabels ?? []).map((key) => [`label_${plain(key)}`, plain(key)])),
  };
  return {
    job_name: metadata.name,
    scrape_interval: interval,
    kubernetes_sd_configs: [discovery],
    relabel_configs: [
      { action: 'keep', source_labels: ['__meta_kubernetes_pod_container_port_name'], regex: port },
      ...Object.entries(copies).map(([from, to]) => ({
        source_labels: [`__meta_kubernetes_pod_${from}`],
        target_label: to,
      })),
    ],
  };
}

async function startPrometheus(t, scrapeConfig) {
  // Before its directory is removed.
  t.teardown(() => server.stop());
  const [directory, [port]] = [scratch(t), await freePorts(1)];
  writeFileSync(join(directory, 'prometheus.yml'), JSON.stringify({ scrape_configs: [scrapeConfig] }));
  const flags = [`--config.file=${directory}/prometheus.yml`, `--storage.tsdb.path=${directory}/data`];
  const server = start(prometheus.bin('prometheus'), [...flags, `--web.listen-address=127.0.0.1:${port}`]);
  return async (query) => {
    if (!server.isRunning()) throw new Error(server.stderr);
    const answer = await fetch(`http://127.0.0.1:${port}/api/v1/query?${new URLSearchParams({ query })}`);
    return (await answer.json()).data.result;
  };
}

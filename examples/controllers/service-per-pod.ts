// Gives each pod of an annotated StatefulSet a Service of its own.
import { child, defineDecorator, hold, services, statefulSets } from 'keelhook';

const PORTS = 'example.com/service-per-pod-ports';
const PROBLEM = 'example.com/service-per-pod-problem';

/** Reads `80:8080,443:8443`. */
function portsIn(text: string) {
  const ports = text.split(',').map((pair) => {
    const [, port, targetPort] = /^\s*(\d+):(\d+)\s*$/.exec(pair) ?? [];
    return { name: `port-${Number(port)}`, port: Number(port), targetPort: Number(targetPort) };
  });
  const isPort = (value: number) => value >= 1 && value <= 65535;
  return ports.every(({ port, targetPort }) => isPort(port) && isPort(targetPort)) ? ports : undefined;
}

export default defineDecorator({
  name: 'service-per-pod',
  resource: statefulSets,
  annotationSelector: { matchExpressions: [{ key: PORTS, operator: 'Exists' }] },
  children: [services],
  plan({ parent: { metadata, spec }, children }) {
    const ports = portsIn(metadata.annotations?.[PORTS] ?? '');
    if (ports === undefined) {
      // No webhook checks the annotation, and a typo must not take the Services away.
      const annotations = { [PROBLEM]: `${PORTS} must be a list such as 80:8080,443:8443` };
      return { children: children.all().map(hold), annotations };
    }
    const first = spec?.ordinals?.start ?? 0;
    const names = Array.from({ length: spec?.replicas ?? 1 }, (_, index) => `${metadata.name}-${first + index}`);
    return {
      children: names.map((name) =>
        child(services, {
          metadata: { name },
          spec: { selector: { 'statefulset.kubernetes.io/pod-name': name }, ports },
        }),
      ),
      annotations: { [PROBLEM]: null },
    };
  },
  // Without it, the Services would stay when the annotation is removed.
  finalize: ({ children }) => ({
    children: [],
    annotations: { [PROBLEM]: null },
    finalized: children.all().length === 0,
  }),
});

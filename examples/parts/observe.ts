// observe: an Api's status shows the version that its pod reports over HTTP.
import { child, connect, defineOperator, field, KeelhookError, livePodCheck, pods, podTarget } from 'keelhook';
import { type PodTemplate, type Protocol, safeMessage, statefulSets, textAt } from 'keelhook';

const PORT = 8080;
const LABEL = 'example.com/api';

export const http: Protocol<{ ip: string; port: number }, { get(path: string): Promise<unknown> }> = {
  name: 'http',
  open: ({ ip, port }, signal, use) =>
    use({
      async get(path) {
        const host = ip.includes(':') ? `[${ip}]` : ip;
        // The pod's owner chooses what runs in it, and so must not be able to send this request elsewhere.
        const response = await fetch(`http://${host}:${port}${path}`, { signal, redirect: 'manual' });
        if (!response.ok) throw new KeelhookError('ClusterUnavailable', `it answered ${response.status}`);
        return response.json();
      },
    }),
};

export default defineOperator({
  name: 'api',
  resource: { group: 'example.com', version: 'v1', kind: 'Api', plural: 'apis', description: 'One server.' },
  schema: {
    spec: field.block('What to run.', { image: field.string('It must answer GET /info.', { format: 'image' }) }),
    status: field.block(
      'What the server says.',
      field.optional({ version: field.string('Its version.'), message: field.string('Why no version is known.') }),
    ),
  },
  children: [statefulSets],
  permissions: [pods, statefulSets].map((resource) => ({ resource, verbs: ['get'] })),
  related: ({ metadata }) => [{ resource: pods, labels: { [LABEL]: metadata.uid } }],

  async observe(input, live) {
    const [pod] = input.related.list(pods);
    const target = pod && podTarget(pod);
    if (target === undefined) return { message: 'the pod has no address' };
    // Addresses are reused, so ask the API server whether this one is still our pod's.
    const check = livePodCheck(input, live, { through: [statefulSets], ownerUid: input.parent.metadata.uid });
    const refusal = await check(target);
    if (refusal !== undefined) return { message: refusal };
    try {
      const info = await connect(live, http, { ip: target.ip, port: PORT }, (session) => session.get('/info'));
      return { version: textAt(info, 'version')?.slice(0, 64) };
    } catch (error) {
      return { message: `the pod did not answer: ${safeMessage(error)}` };
    }
  },

  plan({ parent: { metadata, spec }, observed }) {
    const { name, uid } = metadata;
    const labels = { [LABEL]: uid };
    const template: PodTemplate = {
      metadata: { labels },
      spec: { containers: [{ name: 'server', image: spec.image }] },
    };
    const selector = { matchLabels: labels };
    return {
      // The same children whatever was observed: a preview observes nothing, and a read can time out.
      children: [child(statefulSets, { metadata: { name }, spec: { serviceName: name, selector, template } })],
      status: observed ?? { message: 'the pod was not asked' },
      // No watch tells of a change inside the program.
      resyncAfter: 60,
    };
  },
});

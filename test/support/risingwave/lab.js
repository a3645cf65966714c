import { startLab } from '../lab/index.js';
import { hookBody } from '../offline.js';
import { eventually } from '../processes.js';
import { call } from '../service/https.js';
import { countsOf, holdersOf, lockEntry, risingWave, risingWaveScaleView, scaleView } from './index.js';

/** A lab that serves the view, and the steps that its scenarios share. */
export async function startViewLab(t, options) {
  const lab = await startLab(t, [risingWaveScaleView], options);
  const { api } = lab;
  const steps = {
    createTarget: async (components) => api.create(risingWave(components, { namespace: await lab.createNamespace() })),

    createView: ({ metadata: { namespace } }, spec, name = 'view') => api.create(scaleView(spec, { namespace, name })),

    /** `kubectl` in the object's namespace. */
    kubectl: ({ metadata }, args, input) => lab.kubectl([`--namespace=${metadata.namespace}`, ...args], input),

    /** As another writer would. Returns the API server's refusal, or `undefined`. */
    async setCount(target, index, value, component = 'frontend') {
      const patch = [{ op: 'add', path: `/spec/components/${component}/nodeGroups/${index}/replicas`, value }];
      return refusalOf(api.send('PATCH', await api.pathOf(target), patch, 'application/json-patch+json'));
    },

    untilCounts: (target, counts, component) =>
      lab.until(target, `the counts ${JSON.stringify(counts)}`, (live) =>
        Object.entries(counts).every(([name, count]) => countsOf(live, component)[name] === count),
      ),

    untilLocked: (view) => lab.until(view, 'its lock', ({ status }) => status?.locked),

    untilGone: (object) => eventually(`${object.metadata.name} to go`, async () => !(await api.reread(object))),

    untilEvent: ({ metadata }, reason) =>
      eventually(`the Event ${reason}`, async () =>
        (await api.list({ apiVersion: 'v1', kind: 'Event' }, metadata.namespace)).find(
          (event) => event.reason === reason && event.involvedObject.uid === metadata.uid,
        ),
      ),

    holders: async (target) => holdersOf(await api.reread(target)),

    /** One hook call to a replica, as Metacontroller would make it. */
    async callHook({ ports }, hook, view, related) {
      const { status, text } = await call(`https://127.0.0.1:${ports.hooks}/${hook}/risingwavescaleviews`, {
        method: 'POST',
        ca: lab.ca,
        agent: false,
        headers: { authorization: `Bearer ${lab.token}` },
        body: hookBody(risingWaveScaleView, view, { related }),
      });
      return { code: status, ...JSON.parse(text) };
    },

    /** The service's writes in the object's namespace, from the audit log, such as `patch risingwaves/status 200`. */
    serviceWrites: ({ metadata }) =>
      lab.plane
        .writes()
        .filter(({ user }) => user.username === lab.account.username)
        .filter(({ objectRef }) => objectRef.namespace === metadata.namespace)
        .map(({ verb, objectRef: { resource, subresource }, responseStatus }) => {
          return `${verb} ${resource}${subresource ? `/${subresource}` : ''} ${responseStatus.code}`;
        }),
  };

  // The lab waits for only one of the two webhook configurations.
  const probe = await steps.createTarget();
  await api.patch(probe, { status: { scaleViews: [lockEntry('probe', { '': 1 })] } }, '/status');
  const emptied = { spec: { components: { frontend: { nodeGroups: [] } } } };
  await eventually('the guard', () => refusalOf(api.patch(probe, emptied, '?dryRun=All')));
  const view = scaleView({}, { name: 'probe', namespace: probe.metadata.namespace });
  await eventually('mutation', () => api.create(view, '?dryRun=All'));
  return { lab, api, ...steps };
}

/** The error of a call to the API server, or `undefined` if it succeeds. */
export function refusalOf(request) {
  return request.then(
    () => undefined,
    (error) => error,
  );
}

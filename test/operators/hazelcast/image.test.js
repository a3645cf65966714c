import t from 'tap';
import { hazelcast, operatorOf } from '#support/hazelcast/index.js';
import { checkAgainstImage } from '#support/image-facts.js';
import { admit, sync } from '#support/offline.js';

const operator = operatorOf('Hazelcast');
/** The image's user has only a name. It writes nothing in its home, but any JVM uses /tmp. */
const IMAGE = { tools: ['/bin/sh', 'bash', 'curl', 'hz', 'trap'], writes: ['/tmp'] };

for (const [edition, spec] of Object.entries({ 'open-source': {}, Enterprise: { licenseKeySecretName: 'key' } })) {
  t.test(`the ${edition} image can run a member`, async (t) => {
    const { child } = await sync(
      operator,
      (await admit(operator, hazelcast({ ...spec, highAvailabilityMode: 'ZONE' }))).object,
    );
    const { template } = child('StatefulSet', 'hz').spec;
    const { initContainers, ...pod } = template.spec;
    checkAgainstImage(t, { spec: pod }, IMAGE);
    checkAgainstImage(t, { spec: { ...pod, containers: initContainers } }, { ...IMAGE, writes: [] });
    t.equal(template.spec.enableServiceLinks, false, 'a Service named prometheus cannot set PROMETHEUS_PORT');
  });
}

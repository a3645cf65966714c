import t from 'tap';
import { lacksControlPlane, startLab } from '#support/lab/index.js';
import { EXAMPLES, needsUpstream, upstream, yamlFilesIn } from '#support/paths.js';
import { etc, memoryLimit, presto, prestoCluster } from '#support/presto/index.js';

const SIZED = { coordinatorConfig: memoryLimit('2Gi'), workerConfig: memoryLimit('2Gi') };

await t.test('PrestoCluster on a real API server', { skip: await lacksControlPlane() }, async (t) => {
  const lab = await startLab(t, [presto]);
  const { kubectl, mustKubectl, api } = lab;
  const apply = (object, ...flags) => kubectl(['apply', '-f', '-', ...flags], object);
  const read = (name) => api.get(presto.type, 'default', name);

  await t.test('kubectl apply stores the constant defaults, and no derived one', async (t) => {
    t.equal((await apply({ ...prestoCluster(undefined, { name: 'bare' }), spec: undefined })).code, 0);
    t.strictSame((await read('bare')).spec, {
      name: 'bare',
      image: 'docker.io/prestodb/presto:0.293',
      workers: 2,
      serviceType: 'ClusterIP',
      coordinatorConfig: {},
      workerConfig: {},
    });
  });

  await t.test('kubectl shows every field and cause of a bad manifest at once', async (t) => {
    const spec = {
      workers: -1,
      serviceType: 'External',
      imagePullSecrets: 'registry',
      catalogConfig: { 'sales.properties': '# connector.name=mysql' },
      workerConfig: etc({ 'node.properties': 'node.environment=prod-eu' }, { resources: { limits: { cpu: 'lots' } } }),
    };
    for (const flags of [[], ['--dry-run=server']]) {
      const { code, stderr } = await apply(prestoCluster(spec, { name: 'bad.name' }), ...flags);
      t.equal(code, 1);
      for (const cause of [
        'spec.workers: must be 0 or more',
        'spec.serviceType: must be one of ClusterIP, NodePort, LoadBalancer',
        'spec.imagePullSecrets: must be a list, not a string',
        'spec.workerConfig.resources.limits.cpu: must be a quantity',
        'spec.catalogConfig[sales.properties]: must set connector.name',
        'spec.workerConfig.etcConfig[node.properties]: node.environment must be',
        'metadata.name: also names a Service',
      ]) {
        t.match(stderr, cause);
      }
    }
    t.equal(await read('bad.name'), undefined);
  });

  await t.test('the validating webhook refuses what only a rule forbids', async (t) => {
    const { code, stderr } = await apply(prestoCluster({ autoscaling: { minWorkers: 3, maxWorkers: 2 } }));
    t.equal(code, 1);
    t.match(stderr, 'spec.autoscaling.maxWorkers: 2 is below minWorkers (3)');
    t.match(stderr, 'spec.autoscaling: needs a CPU request');
  });

  await t.test('warnings appear once, and unknown fields are kept', async (t) => {
    const { code, stderr } = await apply(
      prestoCluster({ ...SIZED, wokers: 3, image: 'prestodb/presto' }, { name: 'warned' }),
    );
    t.equal(code, 0);
    t.match(stderr.trim().split('\n'), [
      /^Warning: spec.image: has the tag latest/,
      /^Warning: spec.wokers: unknown field/,
    ]);
    t.equal(stderr.trim().split('\n').length, 2);
    t.equal((await read('warned')).spec.wokers, 3);
  });

  await t.test('a server dry run shows the defaults and stores nothing', async (t) => {
    const { stdout } = await apply(prestoCluster({}, { name: 'dry' }), '--dry-run=server', '-o', 'json');
    t.equal(JSON.parse(stdout).spec.workers, 2);
    t.equal(await read('dry'), undefined);
  });

  for (const mode of ['--server-side=false', '--server-side=true']) {
    const name = `loose-${mode.split('=')[1]}`;

    await t.test(`${mode}: nulls and bare numbers are accepted, and a second apply changes nothing`, async (t) => {
      const spec = {
        image: null,
        env: null,
        autoscaling: null,
        coordinatorConfig: null,
        workerConfig: {
          resources: { requests: null, limits: { cpu: 0.5, memory: '1Gi' } },
          nodeSelector: { zone: 1, gpu: true },
        },
      };
      const first = await apply(prestoCluster(spec, { name }), mode);
      t.equal(first.code, 0, first.stderr);
      t.has((await read(name)).spec, {
        image: 'docker.io/prestodb/presto:0.293',
        workerConfig: { resources: { limits: { cpu: 0.5 } } },
      });
      const tidy = prestoCluster({ workerConfig: { resources: { limits: { cpu: 0.5 } } } }, { name });
      t.equal((await apply(tidy, mode)).code, 0);
      const { generation } = (await read(name)).metadata;
      t.equal((await apply(tidy, mode)).code, 0);
      t.equal((await read(name)).metadata.generation, generation);
    });

    await t.test(`${mode}: a manifest without workers keeps what kubectl scale set`, async (t) => {
      await mustKubectl(['scale', `pcs/${name}`, '--replicas=7']);
      t.equal((await apply(prestoCluster({ image: 'prestodb/presto:0.294' }, { name }), mode)).code, 0);
      t.has((await read(name)).spec, { workers: 7, image: 'prestodb/presto:0.294' });
      await mustKubectl(['replace', '-f', '-'], prestoCluster({}, { name }));
      t.equal((await read(name)).spec.workers, 7);
    });

    await t.test(`${mode}: our examples are admitted without a warning`, async (t) => {
      for (const file of yamlFilesIn(EXAMPLES).filter((path) => path.includes('presto-'))) {
        t.strictSame(
          await kubectl(['apply', mode, '--dry-run=server', '-o', 'name', '-f', file]).then(({ code, stderr }) => [
            code,
            stderr,
          ]),
          [0, ''],
          file,
        );
      }
    });

    await t.test(`${mode}: the original operator's samples are admitted unchanged`, needsUpstream, async (t) => {
      const { code, stderr } = await kubectl(['apply', mode, '-f', upstream('presto', 'samples')]);
      t.equal(code, 0, stderr);
      t.match(stderr, 'Warning: spec.test: unknown field');
      await mustKubectl(['delete', '-f', upstream('presto', 'samples')]);
    });
  }

  await t.test('generateName works, and the final name is checked', async (t) => {
    const create = (generateName) =>
      kubectl(['create', '-f', '-', '-o', 'json'], prestoCluster({}, { name: undefined, generateName }));
    const created = JSON.parse((await create('gen-')).stdout);
    t.match(created.metadata.name, /^gen-\w{5}$/);
    t.equal(created.spec.workers, 2);
    t.match((await create('9-')).stderr, 'metadata.name: also names a Service');
  });

  await t.test('kubectl scale is refused for any count that an edit would be refused for', async (t) => {
    await mustKubectl(['scale', 'pcs/bare', '--replicas=0']);
    t.equal((await read('bare')).spec.workers, 0);
    t.match((await kubectl(['scale', 'pcs/bare', '--replicas=10001'])).stderr, 'less than or equal to 10000');
    t.match((await apply(prestoCluster({ workers: 10_001 }, { name: 'bare' }))).stderr, 'must be 10000 or less');
    t.equal((await read('bare')).spec.workers, 0);
  });

  await t.test('kubectl explain describes each field', async (t) => {
    const explain = async (path) => (await mustKubectl(['explain', path])).replace(/\s+/g, ' ');
    const { properties } = presto.specSchema;
    for (const [path, fields] of [
      ['pcs.spec', properties],
      ['pcs.spec.workerConfig', properties.workerConfig.properties],
    ]) {
      const text = await explain(path);
      for (const [name, { description }] of Object.entries(fields)) t.match(text, description, `${path}.${name}`);
    }
  });

  await t.test('integers above 2^53 and odd keys come through unchanged', async (t) => {
    const manifest = JSON.stringify(
      prestoCluster({ extra: 'BIG', coresite: { PROTO: 'x', long: 'BIG' } }, { name: 'odd' }),
    );
    await mustKubectl(
      ['create', '-f', '-'],
      manifest.replaceAll('"BIG"', '9007199254740993').replace('PROTO', '__proto__'),
    );
    const stored = await mustKubectl(['get', 'pcs/odd', '-o', 'json']);
    t.match(stored, '"extra": 9007199254740993');
    t.match(stored, '"long": 9007199254740993');
    t.match(stored, '"__proto__": "x"');
  });

  await t.test('while the service is down, only changes to a spec are refused', async (t) => {
    const manifest = prestoCluster({ workers: 3 }, { name: 'steady' });
    await mustKubectl(['apply', '-f', '-'], manifest);
    await lab.service.stop();
    t.equal((await apply(manifest)).code, 0, 'the same manifest');
    t.equal((await kubectl(['label', 'pcs/steady', 'team=data'])).code, 0, 'a label');
    t.match((await apply(prestoCluster({ workers: 4 }, { name: 'steady' }))).stderr, 'failed calling webhook');
    t.equal((await kubectl(['delete', 'pcs/steady'])).code, 0, 'a deletion');
  });
});

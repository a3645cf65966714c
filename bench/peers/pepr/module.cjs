// What `pepr build` ships: CommonJS that leaves `pepr` itself to node_modules.
const { a, Capability, PeprModule, RegisterKind } = require('pepr');
const config = require('./package.json');

class PrestoCluster extends a.GenericKind {}
RegisterKind(PrestoCluster, { group: 'prestooperator.k8s.io', version: 'v1alpha1', kind: 'PrestoCluster' });

const presto = new Capability({ name: 'presto', description: 'Defaults a PrestoCluster.' });

// As src/operators/presto/defaults.ts does for a new object.
presto
  .When(PrestoCluster)
  .IsCreatedOrUpdated()
  .Mutate(({ Raw: cluster }) => {
    const spec = (cluster.spec ??= {});
    spec.name ??= cluster.metadata.name;
    spec.image ??= 'docker.io/prestodb/presto:0.293';
    spec.workers ??= 2;
    spec.serviceType ??= 'ClusterIP';
    spec.coordinatorConfig ??= {};
    spec.workerConfig ??= {};
    if (spec.autoscaling) {
      spec.autoscaling.minWorkers ??= 1;
      spec.autoscaling.targetCPUUtilizationPercentage ??= 50;
    }
  });

new PeprModule(config, [presto], { deferStart: true }).start(Number(process.env.PORT));

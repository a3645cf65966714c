# KEDA adds workers while queries wait in a queue. It needs a Prometheus that reads PodMonitors, and Keelhook with the
# setting presto.podMonitors=true.
apiVersion: prestooperator.k8s.io/v1alpha1
kind: PrestoCluster
metadata:
  name: adhoc
spec:
  image: docker.io/trinodb/trino:483
  # No `workers` here: applying the manifest again would undo KEDA's choice.
  coordinatorConfig:
    resources:
      limits: { memory: 4Gi }
  workerConfig:
    resources:
      limits: { memory: 8Gi }
  catalogConfig:
    tpch.properties: |
      connector.name=tpch
  metrics:
    enabled: true
  # A query waits while ten others run, or while they use 80% of the workers' memory.
  resourceGroups: |
    {
      "rootGroups": [{ "name": "all", "softMemoryLimit": "80%", "hardConcurrencyLimit": 10, "maxQueued": 1000 }],
      "selectors": [{ "group": "all" }]
    }
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: adhoc
spec:
  # Not the Deployment, whose replicas Keelhook sets.
  scaleTargetRef:
    apiVersion: prestooperator.k8s.io/v1alpha1
    kind: PrestoCluster
    name: adhoc
  minReplicaCount: 1
  maxReplicaCount: 10
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://prometheus-operated.monitoring.svc:9090
        query: sum(trino_execution_name_QueryManager_QueuedQueries{namespace="default", controller="adhoc"})
        # One worker for every two queries that wait.
        threshold: '2'

image:
  # Required: where you pushed the image of Keelhook's Dockerfile. A released chart names its own.
  repository: ''
  # By default the chart's appVersion.
  tag: ''
  # With one, the tag is only a label.
  digest: ''
  pullPolicy: IfNotPresent

# Any of presto, pravega, redis, hazelcast and risingwave. By default all.
operators: []
# The namespaces to serve, which must exist. By default all.
namespaces: []
# Each operator's own, such as { redis: { podMonitors: true } }.
settings: {}

# A change to one of these three restarts every pod that Keelhook manages.
registryPrefix: ''
pullSecrets: []
# Or platform, to leave uids and gids to OpenShift.
runAs: fixed
# Lets an upgrade put one of those back to its default, which is otherwise taken for a slip.
confirmRestart: false

replicas: 2
resources:
  requests: { cpu: 100m, memory: 128Mi }
  # At least 256Mi. The heap, and the room for large requests, follow it.
  limits: { memory: 512Mi }
nodeSelector: {}
tolerations: []
affinity: {}
# By default the pods prefer different nodes and zones.
topologySpreadConstraints: []
priorityClassName: ''
podLabels: {}
podAnnotations: {}

certificates:
  # chart, certManager or secret. Argo CD and "helm template" cannot use chart: each run would make a new CA.
  source: chart
  # For secret: one with tls.crt and tls.key for keelhook.<namespace>.svc, and ca.crt.
  secretName: ''
  # For secret: the text of its ca.crt. By default it is read from the cluster.
  caBundle: ''

token:
  # A Secret with the key "token". By default the chart makes one, which Argo CD and "helm template" cannot keep.
  secretName: ''

metacontroller:
  # Runs one beside Keelhook. Only for a cluster that has none.
  enabled: false
  # Otherwise, where yours runs.
  namespace: metacontroller
  image: ghcr.io/metacontroller/metacontroller:v4.17.2
  replicas: 2
  extraArgs: []
  # By default as in manifests/metacontroller/settings.yaml.
  resources: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ''

monitoring:
  # These two need the Prometheus operator.
  podMonitor: false
  alerts: false
  # A ConfigMap with the label by which Grafana's sidecar finds it.
  dashboard: false
  labels: {}

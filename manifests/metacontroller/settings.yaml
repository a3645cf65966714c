apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: metacontroller
  namespace: metacontroller
spec:
  # A StatefulSet's pod is not replaced when its node dies, so a second one stands by.
  replicas: 2
  template:
    spec:
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: DoNotSchedule
          # Otherwise a node that takes no pods would keep the second one off a cluster's only worker.
          nodeTaintsPolicy: Honor
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: metacontroller
      securityContext:
        runAsNonRoot: true
        # The image names its user, and the kubelet can check only a number.
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: metacontroller
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          # No limit: its memory grows with every object that it caches, also those that are not Keelhook's.
          resources:
            requests:
              cpu: 100m
              memory: 128Mi
          args:
            - --leader-election
            - --leader-election-namespace=metacontroller
            # Each sync costs at least one request, and the default of 5 a second is shared by all kinds.
            - --client-go-qps=100
            - --client-go-burst=200
            # For each kind. A sync that waits for a silent Redis server or Hazelcast member occupies one for 2 s,
            # and the failover of another cluster must not queue behind those.
            - --workers=50
            # How long a new CRD waits to be served.
            - --discovery-interval=10s
            # From 5 on it logs the contents of children, and so Secrets.
            - --zap-log-level=info

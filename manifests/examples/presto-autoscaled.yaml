# Workers follow CPU use, and credentials come from Secrets. Create these first:
#   kubectl create secret generic orders-db --from-literal=password=...
#   kubectl create secret generic lake-catalog --from-file=lake.properties
apiVersion: prestooperator.k8s.io/v1alpha1
kind: PrestoCluster
metadata:
  name: analytics
spec:
  image: docker.io/prestodb/presto:0.293
  # No `workers` here: applying the manifest again would undo the autoscaler's choice.
  autoscaling:
    minWorkers: 2
    maxWorkers: 10
  coordinatorConfig:
    resources:
      requests: { cpu: 1 }
      limits: { memory: 8Gi }
  workerConfig:
    resources:
      requests: { cpu: 4 }
      limits: { memory: 16Gi }
    etcConfig:
      config.properties: |
        query.max-memory-per-node=5GB
        query.max-total-memory-per-node=7GB
        shutdown.grace-period=1m
    affinity:
      podAntiAffinity:
        preferredDuringSchedulingIgnoredDuringExecution:
          - weight: 100
            podAffinityTerm:
              topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: { app: presto-worker, controller: analytics }
  env:
    - name: ORDERS_PASSWORD
      valueFrom:
        secretKeyRef: { name: orders-db, key: password }
  catalogConfig:
    orders.properties: |
      connector.name=postgresql
      connection-url=jdbc:postgresql://orders-db:5432/orders
      connection-user=presto
      connection-password=${ENV:ORDERS_PASSWORD}
  catalogSecrets:
    - lake-catalog

# Queries outlive a lost worker: tasks are retried from what they have spooled to a bucket. Have the bucket expire
# objects after a day, since a crash leaves some behind. Create this first:
#   kubectl create secret generic exchange-login --from-literal=AWS_ACCESS_KEY_ID=... --from-literal=AWS_SECRET_ACCESS_KEY=...
apiVersion: prestooperator.k8s.io/v1alpha1
kind: PrestoCluster
metadata:
  name: batch
spec:
  image: docker.io/trinodb/trino:483
  workers: 2
  envFrom:
    - secretRef: { name: exchange-login }
  coordinatorConfig:
    resources:
      limits: { memory: 4Gi }
    etcConfig:
      # The default estimate for a task, 5GB, is more than these workers have to give.
      config.properties: |
        retry-policy=TASK
        fault-tolerant-execution-task-memory=1GB
      exchange-manager.properties: &exchange |
        exchange-manager.name=filesystem
        exchange.base-directories=s3://trino-exchange
        exchange.s3.region=us-east-1
        exchange.s3.aws-access-key=${ENV:AWS_ACCESS_KEY_ID}
        exchange.s3.aws-secret-key=${ENV:AWS_SECRET_ACCESS_KEY}
  workerConfig:
    resources:
      limits: { memory: 6Gi }
    etcConfig:
      # Without it, they could not read what the coordinator spools, nor it what they do.
      config.properties: retry-policy=TASK
      exchange-manager.properties: *exchange
  catalogConfig:
    tpch.properties: |
      connector.name=tpch

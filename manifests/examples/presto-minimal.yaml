# A coordinator and two workers on the official image, with the built-in TPC-H data to query.
apiVersion: prestooperator.k8s.io/v1alpha1
kind: PrestoCluster
metadata:
  name: demo
spec:
  workers: 2
  coordinatorConfig:
    resources:
      limits: { memory: 2Gi }
  workerConfig:
    resources:
      limits: { memory: 4Gi }
  catalogConfig:
    tpch.properties: |
      connector.name=tpch

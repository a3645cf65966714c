# Trino with TLS, passwords, access rules and spill. Create these first:
#   kubectl create secret tls warehouse-tls --cert=tls.crt --key=tls.key
#   htpasswd -B -C 10 -c password.db admin
#   kubectl create secret generic warehouse-users --from-file=password.db
apiVersion: prestooperator.k8s.io/v1alpha1
kind: PrestoCluster
metadata:
  name: secured
spec:
  image: docker.io/trinodb/trino:483
  workers: 2
  coordinatorConfig:
    resources:
      limits: { memory: 4Gi }
  workerConfig:
    resources:
      limits: { memory: 8Gi }
  catalogConfig:
    tpch.properties: |
      connector.name=tpch
  tls:
    secretName: warehouse-tls
  authentication:
    passwordSecret: { name: warehouse-users }
  accessControl:
    rules: |
      {
        "catalogs": [
          { "user": "admin", "allow": "all" },
          { "catalog": "tpch|system", "allow": "read-only" }
        ]
      }
  spill:
    sizeLimit: 20Gi

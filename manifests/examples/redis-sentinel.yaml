# A master, two replicas and three sentinels. Clients write to the Service cache-redis. Create the password first:
#   kubectl create secret generic cache-password --from-literal=password=...
apiVersion: anywhy.github.io/v1alpha1
kind: RedisCluster
metadata:
  name: cache
spec:
  passwordSecret: { name: cache-password, key: password }
  redis:
    replicas: 3
    image: docker.io/redis:7.4
    requests: { cpu: 250m, storage: 4Gi }
    limits: { memory: 2Gi }
  sentinel:
    replicas: 3
    requests: { cpu: 50m, memory: 32Mi }

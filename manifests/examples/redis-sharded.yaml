# Redis Cluster: three shards, each a master and one replica. With replicas: 8, a fourth shard gets its share of slots.
apiVersion: anywhy.github.io/v1alpha1
kind: RedisCluster
metadata:
  name: carts
spec:
  mode: cluster
  redis:
    replicas: 6
    replicationFactor: 1
    limits: { memory: 512Mi }

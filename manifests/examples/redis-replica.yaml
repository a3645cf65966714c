# A master and one replica, with no sentinels: Keelhook fails over itself.
apiVersion: anywhy.github.io/v1alpha1
kind: RedisCluster
metadata:
  name: sessions
spec:
  redis:
    replicas: 2
    limits: { memory: 512Mi }

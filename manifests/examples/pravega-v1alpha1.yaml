# Keelhook runs the bookies too. Needs a ZooKeeper, and a claim that every segment store can mount.
apiVersion: pravega.pravega.io/v1alpha1
kind: PravegaCluster
metadata:
  name: classic
spec:
  version: 0.7.0
  zookeeperUri: zk-client:2181
  bookkeeper:
    replicas: 3
    autoRecovery: true
  pravega:
    controllerReplicas: 1
    segmentStoreReplicas: 3
    tier2:
      filesystem:
        persistentVolumeClaim:
          claimName: pravega-tier2

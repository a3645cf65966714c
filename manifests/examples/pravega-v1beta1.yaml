# Needs a ZooKeeper, three bookies, and a claim that every segment store can mount.
apiVersion: pravega.pravega.io/v1beta1
kind: PravegaCluster
metadata:
  name: streams
spec:
  version: 0.11.0
  zookeeperUri: zookeeper-client:2181
  bookkeeperUri: bookkeeper-bookie-headless:3181
  pravega:
    controllerReplicas: 1
    segmentStoreReplicas: 3
    segmentStoreResources:
      limits: { cpu: 2, memory: 4Gi }
    # The limit must exceed heap plus direct memory, and direct memory must exceed the cache.
    segmentStoreJVMOptions: [-Xmx1g, '-XX:MaxDirectMemorySize=2560m']
    options:
      pravegaservice.cache.size.max: '1610612736'
    longtermStorage:
      filesystem:
        persistentVolumeClaim:
          claimName: pravega-tier2

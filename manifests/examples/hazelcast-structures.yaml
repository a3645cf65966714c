# A sized cluster that is spread over zones, with one data structure of each kind.
apiVersion: hazelcast.com/v1alpha1
kind: Hazelcast
metadata:
  name: shop
spec:
  clusterSize: 3
  clusterName: shop
  resources:
    requests: { cpu: 500m }
    limits: { memory: 2Gi }
  jvm:
    memory: { maxRAMPercentage: '70' }
    gc: { collector: G1 }
  scheduling:
    topologySpreadConstraints:
      - maxSkew: 1
        topologyKey: topology.kubernetes.io/zone
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels: { app.kubernetes.io/instance: shop }
---
apiVersion: hazelcast.com/v1alpha1
kind: ReplicatedMap
metadata:
  name: prices
spec:
  hazelcastResourceName: shop
  inMemoryFormat: BINARY
  asyncFillup: false
---
apiVersion: hazelcast.com/v1alpha1
kind: MultiMap
metadata:
  name: baskets
spec:
  hazelcastResourceName: shop
  collectionType: LIST
  backupCount: 2
---
apiVersion: hazelcast.com/v1alpha1
kind: Queue
metadata:
  name: orders
spec:
  hazelcastResourceName: shop
  name: openOrders
  maxSize: 10000
---
apiVersion: hazelcast.com/v1alpha1
kind: Topic
metadata:
  name: price-changes
spec:
  hazelcastResourceName: shop
  globalOrderingEnabled: true

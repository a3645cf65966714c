# A cluster that keeps each backup in another zone, with a map of sessions and an indexed map of customers.
apiVersion: hazelcast.com/v1alpha1
kind: Hazelcast
metadata:
  name: web
spec:
  clusterSize: 3
  highAvailabilityMode: ZONE
  resources:
    limits: { memory: 1Gi }
---
apiVersion: hazelcast.com/v1alpha1
kind: Map
metadata:
  name: sessions
spec:
  hazelcastResourceName: web
  maxIdleSeconds: 1800
  eviction: { evictionPolicy: LRU, maxSizePolicy: PER_NODE, maxSize: 100000 }
---
apiVersion: hazelcast.com/v1alpha1
kind: Map
metadata:
  name: customers
spec:
  hazelcastResourceName: web
  backupCount: 2
  indexes:
    - { type: HASH, attributes: [email] }
    - { type: SORTED, attributes: [country, joined] }

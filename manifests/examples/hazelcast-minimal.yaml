# Three open-source members, and a map that each of them holds in full.
apiVersion: hazelcast.com/v1alpha1
kind: Hazelcast
metadata:
  name: cache
spec:
  clusterSize: 3
---
apiVersion: hazelcast.com/v1alpha1
kind: ReplicatedMap
metadata:
  name: countries
spec:
  hazelcastResourceName: cache

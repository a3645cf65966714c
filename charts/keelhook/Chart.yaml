apiVersion: v2
name: keelhook
description: Operators for Redis, Presto, Pravega, Hazelcast and RisingWave scale views, as one stateless service
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: '>=1.30.0-0'
dependencies:
  - name: metacontroller
    version: 0.1.0
    condition: metacontroller.enabled

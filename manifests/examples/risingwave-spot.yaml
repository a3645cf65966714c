# Two compactors on ordinary nodes, and any more on spot nodes:
#   kubectl scale rwsv/orders-compactors --replicas=5
apiVersion: risingwave.risingwavelabs.com/v1alpha1
kind: RisingWave
metadata:
  name: orders
spec:
  image: risingwavelabs/risingwave:v3.0.3
  # For a trial only: nothing outlives the pods.
  metaStore: { memory: true }
  stateStore: { memory: true }
  components:
    meta:
      nodeGroups: [{ name: '', replicas: 1 }]
    frontend:
      nodeGroups: [{ name: '', replicas: 1 }]
    compute:
      nodeGroups: [{ name: '', replicas: 1 }]
    compactor:
      nodeGroups:
        - name: steady
          replicas: 1
        - name: spot
          replicas: 0
          template:
            spec:
              nodeSelector:
                example.com/capacity: spot
---
apiVersion: risingwave.risingwavelabs.com/v1alpha1
kind: RisingWaveScaleView
metadata:
  name: orders-compactors
spec:
  # No replicas: applying a count would undo each kubectl scale.
  targetRef:
    name: orders
    component: compactor
  scalePolicy:
    - group: steady
      priority: 1
      maxReplicas: 2
    - group: spot

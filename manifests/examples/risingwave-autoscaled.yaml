# One autoscaler for the frontends of two zones, which stay within one replica of each other.
apiVersion: risingwave.risingwavelabs.com/v1alpha1
kind: RisingWave
metadata:
  name: clicks
spec:
  image: risingwavelabs/risingwave:v3.0.3
  # For a trial only: nothing outlives the pods.
  metaStore: { memory: true }
  stateStore: { memory: true }
  components:
    meta:
      nodeGroups: [{ name: '', replicas: 1 }]
    compute:
      nodeGroups: [{ name: '', replicas: 1 }]
    compactor:
      nodeGroups: [{ name: '', replicas: 1 }]
    frontend:
      nodeGroups:
        - name: east
          replicas: 1
          template:
            spec:
              nodeSelector: { topology.kubernetes.io/zone: east }
              # The autoscaler measures against the request.
              resources: { requests: { cpu: 500m } }
        - name: west
          replicas: 1
          template:
            spec:
              nodeSelector: { topology.kubernetes.io/zone: west }
              resources: { requests: { cpu: 500m } }
---
apiVersion: risingwave.risingwavelabs.com/v1alpha1
kind: RisingWaveScaleView
metadata:
  name: clicks-frontends
spec:
  # No replicas: that is the autoscaler's to set. No scalePolicy: every frontend group takes part.
  targetRef:
    name: clicks
    component: frontend
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: clicks-frontends
spec:
  scaleTargetRef:
    apiVersion: risingwave.risingwavelabs.com/v1alpha1
    kind: RisingWaveScaleView
    name: clicks-frontends
  minReplicas: 2
  maxReplicas: 8
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: { type: Utilization, averageUtilization: 70 }

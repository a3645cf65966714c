apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: metacontroller
  namespace: metacontroller
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: metacontroller

apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: broker
  annotations:
    example.com/service-per-pod-ports: '80:8080'
spec:
  replicas: 2
  serviceName: broker
  selector:
    matchLabels: { app: broker }
  template:
    metadata:
      labels: { app: broker }
    spec:
      containers:
        - name: broker
          image: nginx:1.27

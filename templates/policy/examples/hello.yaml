apiVersion: v1
kind: Namespace
metadata:
  name: hello
  labels:
    example.com/sample: enabled
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: hello
  labels:
    example.com/team: shop
spec:
  selector:
    matchLabels: { app: web }
  template:
    metadata:
      labels: { app: web }
    spec:
      containers:
        - name: server
          image: nginxinc/nginx-unprivileged:1.28

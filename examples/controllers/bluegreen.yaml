apiVersion: example.com/v1
kind: BlueGreenDeployment
metadata:
  name: shop
spec:
  replicas: 2
  port: 80
  template:
    spec:
      containers:
        - name: shop
          image: nginx:1.27

apiVersion: example.com/v1
kind: CatSet
metadata:
  name: web
spec:
  replicas: 3
  serviceName: web
  template:
    spec:
      tolerations:
        - { key: dedicated, operator: Exists }
      containers:
        - name: web
          image: nginx:1.27
          volumeMounts:
            - { name: data, mountPath: /usr/share/nginx/html }
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 1Gi

apiVersion: example.com/v1
kind: Sample
metadata:
  name: hello
spec:
  image: nginxinc/nginx-unprivileged:1.28

# Needs a bucket, and a Secret s3-login with the keys AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.
apiVersion: anywhy.github.io/v1alpha1
kind: RedisCluster
metadata:
  name: orders
spec:
  redis:
    replicas: 2
  backup:
    schedule: '0 3 * * *'
    keep: 7
    s3:
      bucket: dumps
      prefix: redis
      endpoint: https://s3.example.com
      credentialsSecret: s3-login
---
apiVersion: anywhy.github.io/v1alpha1
kind: RedisBackup
metadata:
  name: before-migration
spec:
  cluster: orders

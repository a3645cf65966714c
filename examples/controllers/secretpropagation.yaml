apiVersion: v1
kind: Namespace
metadata:
  name: team-a
  labels: { example.com/team: 'true' }
---
apiVersion: v1
kind: Namespace
metadata:
  name: team-b
  labels: { example.com/team: 'true' }
---
apiVersion: v1
kind: Secret
metadata:
  name: licence
  namespace: default
stringData:
  key: example
---
apiVersion: example.com/v1
kind: SecretPropagation
metadata:
  name: licence
spec:
  source: { namespace: default, name: licence }
  namespaceLabels: { example.com/team: 'true' }

#!/bin/sh
# Prints a kubeconfig for Keelhook's service account in kubectl's current cluster, for a function that runs outside it.
# Usage: kubeconfig.sh [NAMESPACE]. The credential lasts until the Secret keelhook-account is deleted.
set -eu
namespace=${1:-keelhook}

# Kubernetes would delete the Secret of an account that does not exist.
kubectl -n "$namespace" get serviceaccount keelhook >/dev/null
kubectl -n "$namespace" apply -f - >&2 <<YAML
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata:
  name: keelhook-account
  annotations:
    kubernetes.io/service-account.name: keelhook
YAML
kubectl -n "$namespace" wait secret/keelhook-account --for='jsonpath={.data.token}' >&2

token=$(kubectl -n "$namespace" get secret keelhook-account -o 'go-template={{.data.token | base64decode}}')
cluster=$(kubectl config view --minify --flatten -o 'jsonpath={.clusters[0].cluster}')
cat <<YAML
apiVersion: v1
kind: Config
current-context: keelhook
contexts: [{ name: keelhook, context: { cluster: cluster, user: keelhook } }]
clusters: [{ name: cluster, cluster: $cluster }]
users: [{ name: keelhook, user: { token: "$token" } }]
YAML

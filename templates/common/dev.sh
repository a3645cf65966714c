#!/bin/sh
# Serves this project from this machine to the cluster of kubectl's context. "npm run dev" runs it after each change.
set -eu
host=${DEV_HOST:?set it to the name or IPv4 address by which the cluster reaches this machine}
port=${DEV_PORT:-8443}

installed=$(kubectl get deployments --all-namespaces --field-selector metadata.name=keelhook --output name)
if [ -n "$installed" ]; then
  echo "Keelhook is installed in this cluster, and this would take its calls. Use another cluster." >&2
  exit 1
fi

keelhook certs --host "$host"
keelhook manifests --url "https://$host:$port" --ca-file certs/ca.crt >certs/registration.yaml
keelhook manifests --only namespace | kubectl apply --server-side --filename -
kubectl apply --server-side --kustomize certs
kubectl apply --server-side --filename certs/registration.yaml

# With the service's own account, so that a missing permission shows here and not in production.
cluster=$(kubectl config view --minify --flatten --output 'jsonpath={.clusters[0].cluster}')
token=$(kubectl create token keelhook --namespace keelhook --duration 24h)
umask 077
cat >certs/kubeconfig <<YAML
apiVersion: v1
kind: Config
current-context: dev
contexts: [{ name: dev, context: { cluster: dev, user: keelhook } }]
clusters: [{ name: dev, cluster: $cluster }]
users: [{ name: keelhook, user: { token: "$token" } }]
YAML
exec keelhook serve --port "$port" --token-file certs/token --kubeconfig certs/kubeconfig --drain-seconds 0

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
kubectl create namespace keelhook --dry-run=client --output yaml | kubectl apply --server-side --filename -
kubectl apply --server-side --kustomize certs
keelhook manifests --url "https://$host:$port" --ca-file certs/ca.crt >certs/registration.yaml
kubectl apply --server-side --filename certs/registration.yaml

# KUBECONFIG may name several files, and serve reads one.
(umask 077 && kubectl config view --minify --flatten >certs/kubeconfig)
exec keelhook serve --port "$port" --token-file certs/token --kubeconfig certs/kubeconfig --drain-seconds 0

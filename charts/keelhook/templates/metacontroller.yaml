{{- if .Values.metacontroller.enabled }}
{{- $values := .Values.metacontroller -}}
{{- $pod := (include "keelhook.installation" . | fromJson).metacontroller -}}
{{- $container := first $pod.containers -}}
{{- $args := list -}}
{{- range $container.args -}}
  {{- $args = append $args (regexReplaceAll "(-namespace=).*" . (print "${1}" $.Release.Namespace)) -}}
{{- end -}}
{{- $_ := set $container "args" (concat $args $values.extraArgs) -}}
{{- $_ := set $container "command" (list "/usr/bin/metacontroller") -}}
{{- $_ := set $container "image" $values.image -}}
{{- with $values.resources }}{{ $_ := set $container "resources" . }}{{ end -}}
{{- $_ := set $pod "serviceAccountName" "keelhook-metacontroller" -}}
{{- include "keelhook.place" (dict "root" . "values" $values "pod" $pod) }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: keelhook-metacontroller
  namespace: {{ quote .Release.Namespace }}
---
# It writes the children of any controller, whatever their kinds.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: keelhook-metacontroller
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin }
subjects:
  - { kind: ServiceAccount, name: keelhook-metacontroller, namespace: {{ quote .Release.Namespace }} }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: keelhook-metacontroller
  namespace: {{ quote .Release.Namespace }}
spec:
  replicas: {{ $values.replicas }}
  selector:
    matchLabels: { app.kubernetes.io/name: metacontroller }
  template:
    metadata:
      labels: { app.kubernetes.io/name: metacontroller }
    spec: {{ toYaml $pod | nindent 6 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: keelhook-metacontroller
  namespace: {{ quote .Release.Namespace }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/name: metacontroller }
{{- end }}

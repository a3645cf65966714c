{{- $labels := merge (dict "app.kubernetes.io/name" "keelhook") .Values.monitoring.labels -}}
{{- $metadata := dict "name" "keelhook" "namespace" .Release.Namespace "labels" $labels -}}
{{- if .Values.monitoring.podMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata: {{ toJson $metadata }}
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: keelhook }
  podMetricsEndpoints:
    - { port: operations, interval: 15s }
{{- end }}
{{- if .Values.monitoring.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{ toJson $metadata }}
spec: {{ .Files.Get "monitoring/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{ merge (dict "name" "keelhook-dashboard" "labels" (dict "grafana_dashboard" "1")) $metadata | toJson }}
data:
  keelhook.json: {{ .Files.Get "monitoring/dashboard.json" | toJson }}
{{- end }}

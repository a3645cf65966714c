{{- /* The Secrets, roles, webhooks and controllers: all that depends on the operators or the credentials. */ -}}
{{- $credentials := dict -}}
{{- include "keelhook.credentials" (dict "root" . "result" $credentials) -}}
{{- $namespaces := .Values.namespaces | uniq | sortAlpha -}}

{{- range $name, $secret := $credentials.secrets }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
  namespace: {{ quote $.Release.Namespace }}
  labels:
    app.kubernetes.io/name: keelhook
  {{- with $secret.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
data: {{ toJson $secret.data }}
{{- end }}

{{- /* Operators share the roles and the webhook configurations. */ -}}
{{- $objects := dict -}}
{{- range (include "keelhook.installation" . | fromJson).chosen -}}
  {{- range $object := .objects -}}
    {{- $key := printf "%s/%s" .kind .metadata.name -}}
    {{- range $list := list "rules" "webhooks" -}}
      {{- with dig $key $list nil $objects }}{{ $_ := set $object $list (concat . (get $object $list)) }}{{ end -}}
    {{- end -}}
    {{- $_ := set $objects $key $object -}}
  {{- end -}}
{{- end -}}

{{- range $key, $object := $objects -}}
  {{- range .webhooks -}}
    {{- if $credentials.bundle }}{{ $_ := set .clientConfig "caBundle" $credentials.bundle }}{{ end -}}
    {{- if $namespaces -}}
      {{- $served := dict "key" "kubernetes.io/metadata.name" "operator" "In" "values" $namespaces -}}
      {{- $_ := set . "namespaceSelector" (dict "matchExpressions" (list $served)) -}}
    {{- end -}}
  {{- end -}}
  {{- if and (hasKey . "webhooks") (eq $.Values.certificates.source "certManager") -}}
    {{- $_ := set .metadata "annotations" (dict "cert-manager.io/inject-ca-from" (printf "%s/keelhook" $.Release.Namespace)) -}}
  {{- end -}}
  {{- range dig "spec" "hooks" dict . -}}
    {{- /* Metacontroller reads the Secrets again only when a controller's spec changes. */ -}}
    {{- $_ := set .webhook "url" (printf "%s?revision=%s" .webhook.url $credentials.id) -}}
    {{- $_ := set .webhook.caBundle.secretRef "name" (include "keelhook.tlsSecret" $) -}}
    {{- $_ := set .webhook.authorization.secretRef "name" ($.Values.token.secretName | default "keelhook-token") -}}
  {{- end -}}
  {{- if and $namespaces (eq $key "ClusterRoleBinding/keelhook") -}}
    {{- range $namespaces }}
---
{{ mergeOverwrite (deepCopy $object) (dict "kind" "RoleBinding" "metadata" (dict "namespace" .)) | toYaml }}
    {{- end -}}
  {{- else }}
---
{{ toYaml $object }}
  {{- end -}}
{{- end }}

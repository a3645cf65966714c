{{- $all := include "keelhook.installation" . | fromJson -}}
{{- $deployment := $all.service.Deployment -}}
{{- $template := $deployment.spec.template -}}
{{- $container := first $template.spec.containers -}}

{{- $_ := set $deployment.spec "replicas" .Values.replicas -}}
{{- $_ := set $template.metadata "labels" (merge $template.metadata.labels .Values.podLabels) -}}
{{- with .Values.podAnnotations }}{{ $_ := set $template.metadata "annotations" . }}{{ end -}}
{{- include "keelhook.place" (dict "root" . "values" .Values "pod" $template.spec) -}}
{{- $secrets := dict "tls" (include "keelhook.tlsSecret" .) "token" (.Values.token.secretName | default "keelhook-token") -}}
{{- range $template.spec.volumes }}{{ $_ := set .secret "secretName" (get $secrets .name) }}{{ end -}}

{{- with .Values.image -}}
  {{- $repository := required "image.repository is required: build and push Keelhook's image, and name it there" .repository -}}
  {{- $digest := ternary (print "@" .digest) "" (not (empty .digest)) -}}
  {{- $tag := ternary (int64 .tag) .tag (kindIs "float64" .tag) | default $.Chart.AppVersion -}}
  {{- $_ := set $container "image" (printf "%s:%v%s" $repository $tag $digest) -}}
  {{- $_ := set $container "imagePullPolicy" .pullPolicy -}}
{{- end -}}
{{- $_ := set $container "resources" .Values.resources -}}
{{- $heap := include "keelhook.heapFlag" .Values.resources.limits.memory -}}
{{- range $container.env }}{{ $_ := set . "value" (regexReplaceAll "--max-old-space-size=[0-9]+" .value $heap) }}{{ end -}}
{{- range $name, $value := $all.choices -}}
  {{- $_ := set $container "env" (append $container.env (dict "name" $name "value" $value)) -}}
{{- end -}}

{{- range $all.service }}
---
{{ toYaml . }}
{{- end }}
{{- if eq .Values.certificates.source "certManager" }}
{{- range $all.certManager }}
---
{{ toYaml . }}
{{- end }}
{{- end }}

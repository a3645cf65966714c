{{/* The generated objects for this release's namespaces, and in "chosen" the variant of each operator that is wanted. */}}
{{- define "keelhook.installation" -}}
{{- $caller := ternary .Release.Namespace .Values.metacontroller.namespace .Values.metacontroller.enabled -}}
{{- $text := .Files.Get "generated/installation.json" | replace "__NAMESPACE__" .Release.Namespace -}}
{{- $all := $text | replace "__METACONTROLLER_NAMESPACE__" $caller | fromJson -}}
{{- $chosen := list -}}
{{- $changed := list -}}
{{- range $operator := $all.operators -}}
  {{- if or (not $.Values.operators) (has $operator.name $.Values.operators) -}}
    {{- $settings := deepCopy $operator.defaults -}}
    {{- range $key, $value := get $.Values.settings $operator.name | default dict -}}
      {{- if ne (toString $value) (toString (get $settings $key)) -}}
        {{- $changed = append $changed (printf "%s.%s=%v" $operator.name $key $value) -}}
      {{- end -}}
      {{- $_ := set $settings $key $value -}}
    {{- end -}}
    {{- range $variant := $operator.variants -}}
      {{- $fits := true -}}
      {{- range $key, $value := $variant.when -}}
        {{- $fits = and $fits (eq $value (get $settings $key)) -}}
      {{- end -}}
      {{- if $fits }}{{ $chosen = append $chosen $variant }}{{ end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- /* Each is set even when it is empty, or one that "keelhook install" had set would stay. */ -}}
{{- $choices := dict
  "KEELHOOK_OPERATORS" (.Values.operators | uniq | sortAlpha | join ",")
  "KEELHOOK_SET" (join "," $changed)
  "KEELHOOK_NAMESPACES" (.Values.namespaces | uniq | sortAlpha | join ",")
  "KEELHOOK_REGISTRY_PREFIX" .Values.registryPrefix
  "KEELHOOK_PULL_SECRETS" (.Values.pullSecrets | uniq | sortAlpha | join ",")
  "KEELHOOK_RUN_AS" (ternary "platform" "" (eq .Values.runAs "platform")) -}}
{{- merge (dict "chosen" $chosen "choices" $choices "caller" $caller) (omit $all "operators") | toJson -}}
{{- end -}}

{{- define "keelhook.tlsSecret" -}}
{{- with .Values.certificates -}}
  {{- if eq .source "secret" -}}
    {{- required "certificates.secretName is required when certificates.source is secret" .secretName -}}
  {{- else if or .secretName .caBundle -}}
    {{- fail "certificates.secretName and certificates.caBundle need certificates.source: secret" -}}
  {{- else -}}
    keelhook-tls
  {{- end -}}
{{- end -}}
{{- end -}}

{{/* Puts the placement and the pull secrets of "values" into the pod spec "pod". */}}
{{- define "keelhook.place" -}}
{{- range $key := list "nodeSelector" "tolerations" "affinity" "priorityClassName" "topologySpreadConstraints" -}}
  {{- with get $.values $key }}{{ $_ := set $.pod $key . }}{{ end -}}
{{- end -}}
{{- $secrets := list -}}
{{- range .root.Values.pullSecrets | uniq | sortAlpha }}{{ $secrets = append $secrets (dict "name" .) }}{{ end -}}
{{- if $secrets }}{{ $_ := set .pod "imagePullSecrets" $secrets }}{{ end -}}
{{- if eq .root.Values.runAs "platform" -}}
  {{- $_ := set .pod "securityContext" (omit .pod.securityContext "runAsUser" "runAsGroup" "fsGroup") -}}
{{- end -}}
{{- end -}}

{{/* The Node.js flags for a memory limit: half of it is for the heap. */}}
{{- define "keelhook.heapFlag" -}}
{{- $unit := get (dict "M" 1e6 "G" 1e9 "Mi" 1048576 "Gi" 1073741824) (regexFind "[MG]i?$" .) -}}
{{- $mebibytes := divf (mulf (regexFind "^[0-9.]+" .) $unit) 1048576 | floor | int -}}
{{- if lt $mebibytes 256 }}{{ fail "resources.limits.memory must be 256Mi or more" }}{{ end -}}
--max-old-space-size={{ div $mebibytes 2 }}
{{- end -}}

{{/*
Puts into "result" the Secrets that the chart makes, the CA bundle, and an id of both. Whatever the cluster already
holds is kept, as is what "keelhook install" made. New keys are random, so this must run only once.
*/}}
{{- define "keelhook.credentials" -}}
{{- $values := .root.Values -}}
{{- $namespace := .root.Release.Namespace -}}
{{- $secrets := dict -}}
{{- $bundle := "" -}}
{{- $tls := lookup "v1" "Secret" $namespace (include "keelhook.tlsSecret" .root) -}}

{{- if eq $values.certificates.source "chart" -}}
  {{- $authority := lookup "v1" "Secret" $namespace "keelhook-ca" -}}
  {{- $data := $tls.data -}}
  {{- /* A template cannot read a certificate, so the Secret says when it was issued. */ -}}
  {{- $issued := dig "metadata" "annotations" "keelhook/issued" (dig "metadata" "creationTimestamp" "" $tls) $tls -}}
  {{- $isDue := and $issued ((toDate "2006-01-02T15:04:05Z07:00" $issued).Before (dateModify "-17640h" now)) -}}
  {{- $signer := $authority.data -}}
  {{- if or (not $data) (and $isDue $signer) -}}
    {{- if not $signer -}}
      {{- $made := genCAWithKey "keelhook-ca" 3650 (genPrivateKey "ecdsa") -}}
      {{- $signer = dict "tls.crt" (b64enc $made.Cert) "tls.key" (b64enc $made.Key) -}}
    {{- end -}}
    {{- $ca := buildCustomCert (get $signer "tls.crt") (get $signer "tls.key") -}}
    {{- $hosts := list (printf "keelhook.%s.svc" $namespace) -}}
    {{- $serving := genSignedCertWithKey "keelhook" nil $hosts 825 $ca (genPrivateKey "ecdsa") -}}
    {{- $data = dict "ca.crt" (b64enc $ca.Cert) "tls.crt" (b64enc $serving.Cert) "tls.key" (b64enc $serving.Key) -}}
    {{- $issued = dateInZone "2006-01-02T15:04:05Z" now "UTC" -}}
  {{- end -}}
  {{- if $signer }}{{ $_ := set $secrets "keelhook-ca" (dict "data" $signer) }}{{ end -}}
  {{- $_ := set $secrets "keelhook-tls" (dict "data" $data "annotations" (dict "keelhook/issued" $issued)) -}}
  {{- $bundle = get $data "ca.crt" -}}
{{- else if eq $values.certificates.source "secret" -}}
  {{- $bundle = b64enc $values.certificates.caBundle | default (dig "data" "ca.crt" "" $tls) -}}
  {{- $_ := required "certificates.caBundle is required while that Secret's ca.crt cannot be read" $bundle -}}
{{- end -}}

{{- $token := "" -}}
{{- if not $values.token.secretName -}}
  {{- $stored := lookup "v1" "Secret" $namespace "keelhook-token" -}}
  {{- $data := $stored.data | default (dict "token" (randAlphaNum 64 | b64enc)) -}}
  {{- /* More people can read the id than the Secret, whose salt keeps them from testing guesses at the token. */ -}}
  {{- $salt := dig "metadata" "annotations" "keelhook/salt" (randAlphaNum 32) $stored -}}
  {{- $_ := set $secrets "keelhook-token" (dict "data" $data "annotations" (dict "keelhook/salt" $salt)) -}}
  {{- $token = print $salt $data.token -}}
{{- end -}}

{{- $_ := set .result "secrets" $secrets -}}
{{- $_ := set .result "bundle" $bundle -}}
{{- $_ := set .result "id" (print $bundle $token | sha256sum | trunc 12) -}}
{{- end -}}

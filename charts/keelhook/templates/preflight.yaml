{{- /* What "keelhook install" refuses too. It needs a cluster to look at, so "helm template" skips it. */ -}}
{{- if lookup "v1" "Namespace" "" "kube-system" -}}
{{- $all := include "keelhook.installation" . | fromJson -}}
{{- $problems := list -}}
{{- $crdVersion := "apiextensions.k8s.io/v1" -}}

{{- $callers := list -}}
{{- range $kind := list "StatefulSet" "Deployment" -}}
  {{- range $workload := (lookup "apps/v1" $kind "" "").items -}}
    {{- $isOwn := and (eq .metadata.namespace $.Release.Namespace) (eq .metadata.name "keelhook-metacontroller") -}}
    {{- range .spec.template.spec.containers -}}
      {{- if and (regexMatch "(^|/)metacontroller([:@][^/]*)?$" .image) $workload.spec.replicas (not $isOwn) -}}
        {{- $callers = append $callers $workload.metadata.namespace -}}
      {{- end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- $crd := lookup $crdVersion "CustomResourceDefinition" "" "compositecontrollers.metacontroller.k8s.io" -}}
{{- $schema := toJson (dig "spec" "versions" list $crd) -}}
{{- if .Values.metacontroller.enabled -}}
  {{- with $callers -}}
    {{- $problems = append $problems (printf "Metacontroller already runs in %s. Give that as metacontroller.namespace, in place of metacontroller.enabled" (first .)) -}}
  {{- end -}}
{{- else if and (not $callers) (lookup "apps/v1" "Deployment" .Release.Namespace "keelhook-metacontroller") -}}
  {{- $problems = append $problems "The only Metacontroller would be removed. Keep metacontroller.enabled, or install another first" -}}
{{- else if and (not $callers) (not (contains "\"hooks\"" $schema)) -}}
  {{- /* With its own CRDs, it may run from an image of another name. Those without a schema are left from this chart. */ -}}
  {{- $problems = append $problems "Metacontroller is missing. Install it, or set metacontroller.enabled" -}}
{{- else if and $callers (not (has $all.caller $callers)) -}}
  {{- $problems = append $problems (printf "Metacontroller runs in %s. Give that as metacontroller.namespace" (first $callers)) -}}
{{- end -}}
{{- if and (contains "\"hooks\"" $schema) (not (contains "\"authorization\"" $schema)) -}}
  {{- $problems = append $problems "Metacontroller's CRDs are older than v4.16, and Helm upgrades none. Apply those of its version" -}}
{{- end -}}

{{- $wanted := list -}}
{{- range $all.chosen -}}
  {{- range .crds -}}
    {{- $live := lookup $crdVersion "CustomResourceDefinition" "" . -}}
    {{- if and $live (ne (dig "metadata" "labels" "app.kubernetes.io/name" "" $live) "keelhook") -}}
      {{- $problems = append $problems (printf "The CRD %s is another operator's. Follow the migration guide first, or leave it out of operators" .) -}}
    {{- end -}}
  {{- end -}}
  {{- range .needs -}}
    {{- if not (lookup $crdVersion "CustomResourceDefinition" "" .) -}}
      {{- $problems = append $problems (printf "A setting needs the CRD %s. Install that, or turn the setting off" .) -}}
    {{- end -}}
  {{- end -}}
  {{- range .objects }}{{ $wanted = append $wanted .metadata.name }}{{ end -}}
{{- end -}}

{{- /* Without its controller a resource is not reconciled, and its finalizer is never removed. */ -}}
{{- range $kind := ternary (list "CompositeController" "DecoratorController") list (not (empty $crd)) -}}
  {{- range (lookup "metacontroller.k8s.io/v1alpha1" $kind "" "").items -}}
    {{- if and (eq (dig "metadata" "labels" "app.kubernetes.io/name" "" .) "keelhook") (not (has .metadata.name $wanted)) -}}
      {{- $rule := .spec.parentResource | default (first (.spec.resources | default list)) -}}
      {{- $type := lookup $crdVersion "CustomResourceDefinition" "" (printf "%s.%s" $rule.resource (dir $rule.apiVersion)) -}}
      {{- if $type -}}
        {{- with (lookup $rule.apiVersion $type.spec.names.kind "" "").items -}}
          {{- $problems = append $problems (printf "%s %s would no longer be served. Keep its operator, or delete such resources first" $type.spec.names.kind (first .).metadata.name) -}}
        {{- end -}}
      {{- end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}

{{- /* A forgotten registry prefix would restart every database. */ -}}
{{- $installed := lookup "apps/v1" "Deployment" .Release.Namespace "keelhook" -}}
{{- $variables := dict -}}
{{- range dig "spec" "template" "spec" "containers" list $installed -}}
  {{- range .env }}{{ $_ := set $variables .name (.value | default "") }}{{ end -}}
{{- end -}}
{{- if dig "metadata" "annotations" "meta.helm.sh/release-name" "" $installed -}}
  {{- range $value, $name := dict "registryPrefix" "KEELHOOK_REGISTRY_PREFIX" "pullSecrets" "KEELHOOK_PULL_SECRETS" "runAs" "KEELHOOK_RUN_AS" -}}
    {{- if and (get $variables $name) (not (get $all.choices $name)) (not $.Values.confirmRestart) -}}
      {{- $problems = append $problems (printf "%s was %s. Leaving it out restarts every pod that Keelhook manages. Give it again, or set confirmRestart" $value (get $variables $name)) -}}
    {{- end -}}
  {{- end -}}
{{- else if $installed -}}
  {{- range $name, $value := $all.choices -}}
    {{- if ne $value (get $variables $name) -}}
      {{- $problems = append $problems (printf "The installation has %s=%s, and these values give %q. Take it over as it is, and change it afterwards" $name (get $variables $name) $value) -}}
    {{- end -}}
  {{- end -}}
  {{- range (lookup "admissionregistration.k8s.io/v1" "ValidatingWebhookConfiguration" "" "keelhook").webhooks -}}
    {{- if hasSuffix ".policy.keelhook" .name -}}
      {{- $problems = append $problems (printf "The installation has the policy %s, which the chart cannot serve" .name) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}

{{- with $problems }}{{ fail (printf "nothing was changed:\n- %s" (join "\n- " .)) }}{{ end -}}
{{- end -}}

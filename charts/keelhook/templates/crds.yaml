{{- /* Not in crds/, which Helm never upgrades. Each tells Helm to keep it when the release goes. */ -}}
{{- range (include "keelhook.installation" . | fromJson).chosen }}
{{- range .crds }}
---
{{ $.Files.Get (printf "generated/%s.yaml" .) }}
{{- end }}
{{- end }}

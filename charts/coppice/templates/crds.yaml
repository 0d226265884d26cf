{{- /* Helm never upgrades what is in crds/. The annotation makes these outlast the release. */}}
{{- range $path, $_ := .Files.Glob "files/*crds.yaml" }}
{{- range $.Files.Get $path | fromYamlArray }}
{{- $_ := set .metadata "annotations" (dict "helm.sh/resource-policy" "keep") }}
---
{{ toYaml . }}
{{- end }}
{{- end }}

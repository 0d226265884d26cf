{{- /* Helm never upgrades what is in crds/. The annotation makes these outlast the release. */}}
{{- range .Files.Get "files/crds.yaml" | fromYamlArray }}
{{- $_ := set .metadata "annotations" (dict "helm.sh/resource-policy" "keep") }}
---
{{ toYaml . }}
{{- end }}

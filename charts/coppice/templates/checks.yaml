{{- /* What `coppice install` refuses too. Without a cluster, as under Argo CD, lookup finds nothing,
so the controller looks for HNC again when it starts. */}}
{{- $takeOver := "replace it with `coppice install --take-over` first" }}
{{- range $kind := list "Mutating" "Validating" }}
{{- range (lookup "admissionregistration.k8s.io/v1" (print $kind "WebhookConfiguration") "" "").items }}
{{- $name := .metadata.name }}
{{- $hooks := list }}
{{- range .webhooks }}{{ $hooks = append $hooks .name }}{{ end }}
{{- $isHNCs := or (has "namespacelabel.hnc.x-k8s.io" $hooks) (has "objects.hnc.x-k8s.io" $hooks) }}
{{- if or (eq $name (printf "hnc-%s-webhook-configuration" (lower $kind))) (and $isHNCs (not (hasPrefix "coppice-" $name))) }}
{{- fail (printf "HNC is installed (%s exists); %s" $name $takeOver) }}
{{- end }}
{{- end }}
{{- end }}

{{- if dig "spec" "replicas" 0 (lookup "apps/v1" "Deployment" "hnc-system" "hnc-controller-manager") }}
{{- fail (printf "HNC is installed (hnc-controller-manager has replicas); %s" $takeOver) }}
{{- end }}

{{- $inTree := false }}
{{- with lookup "v1" "Namespace" "" .Release.Namespace }}
{{- $inTree = hasKey (.metadata.annotations | default dict) "hnc.x-k8s.io/subnamespace-of" }}
{{- range $key, $depth := .metadata.labels }}
{{- $inTree = or $inTree (and (hasSuffix ".tree.hnc.x-k8s.io/depth" $key) (ne $depth "0")) (eq $key "coppice.dev/tenant") }}
{{- end }}
{{- end }}
{{- if or $inTree (eq .Release.Namespace "default") }}
{{- fail (printf "whoever uses the namespace %s would gain every right in the cluster; give Coppice one of its own with --namespace" .Release.Namespace) }}
{{- end }}

{{/* A cluster has one Coppice, and the controller knows its objects by name, so no name varies. */}}

{{- define "coppice.selector" -}}
app.kubernetes.io/name: coppice
{{- end }}

{{/* Takes further labels, none of which can replace the selector's. */}}
{{- define "coppice.labels" -}}
{{ merge (include "coppice.selector" . | fromYaml) (default dict .) | toYaml }}
{{- end }}

{{- define "coppice.image" -}}
{{- with .Values.image -}}
{{ .repository }}:{{ .tag | default $.Chart.AppVersion }}{{ with .digest }}@{{ . }}{{ end }}
{{- end }}
{{- end }}

{{/* The part of a Pod's spec that says who it runs as, where, and with which pull Secrets. */}}
{{- define "coppice.podSettings" -}}
securityContext:
  runAsNonRoot: true
  {{- with .Values.runAs }}
  runAsUser: {{ int . }}
  runAsGroup: {{ int . }}
  {{- end }}
  seccompProfile: {type: RuntimeDefault}
{{- range $field := list "priorityClassName" "nodeSelector" "tolerations" }}
{{- with get $.Values $field }}
{{ dict $field . | toYaml }}
{{- end }}
{{- end }}
{{- with .Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- end }}

{{/* The user's flags, as a JSON list. */}}
{{- define "coppice.args" -}}
{{- $args := list }}
{{- with .Values.controller }}
  {{- $flags := dict
    "excluded-namespace" .excludedNamespaces
    "included-namespace-regex" (list .includedNamespaceRegex)
    "managed-namespace-label" .managedNamespaceLabels
    "managed-namespace-annotation" .managedNamespaceAnnotations
    "unpropagated-label" .unpropagatedLabels
    "unpropagated-annotation" .unpropagatedAnnotations
    "nopropagation-label" .noPropagationLabels
    "max-reconciles" (list (int .maxReconciles))
    "apiserver-qps-throttle" (list (int .apiserverQPSThrottle))
    "default-isolation" (list .defaultIsolation)
    "max-tenant-subjects" (list (int .maxTenantSubjects))
    "max-team-copy-bytes" (list .maxTeamCopyBytes)
    "quota-failure-policy" (list .quotaFailurePolicy)
    "debug-logs" (list .debugLogs)
  }}
  {{- range $flag, $values := $flags }}
    {{- range compact (default list $values) }}
      {{- $args = append $args (printf "--%s=%v" $flag .) }}
    {{- end }}
  {{- end }}
  {{- $args = concat $args (default list .extraArgs) }}
{{- end }}
{{- toJson $args }}
{{- end }}

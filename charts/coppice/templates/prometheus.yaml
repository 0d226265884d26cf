{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: coppice
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "coppice.labels" .Values.serviceMonitor.labels | nindent 4 }}
spec:
  # Makes it job="coppice", and not the Service's name.
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels: {{- include "coppice.selector" . | nindent 6 }}
  endpoints:
    - port: metrics
      {{- with .Values.serviceMonitor.interval }}
      interval: {{ . }}
      {{- end }}
{{- end }}
{{- if .Values.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: coppice
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "coppice.labels" .Values.prometheusRule.labels | nindent 4 }}
spec: {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if (.Values.grafanaDashboard).enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: coppice-dashboard
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "coppice.labels" (.Values.grafanaDashboard.labels | default (dict "grafana_dashboard" "1")) | nindent 4 }}
data:
  coppice-quotas.json: {{ .Files.Get "files/dashboard.json" | quote }}
{{- end }}

{{- if .Values.podDisruptionBudget.enabled }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: coppice
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "coppice.selector" . | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "coppice.selector" . | nindent 6 }}
  maxUnavailable: {{ toJson .Values.podDisruptionBudget.maxUnavailable }}
  unhealthyPodEvictionPolicy: AlwaysAllow
{{- end }}

apiVersion: v1
kind: Service
metadata:
  name: coppice-webhook
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "coppice.selector" . | nindent 4 }}
spec:
  selector: {{- include "coppice.selector" . | nindent 4 }}
  ports:
    - {name: webhook, port: 443, targetPort: webhook}
---
apiVersion: v1
kind: Service
metadata:
  name: coppice-metrics
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "coppice.selector" . | nindent 4 }}
spec:
  selector: {{- include "coppice.selector" . | nindent 4 }}
  # A replica that is not ready is the one whose metrics matter most.
  publishNotReadyAddresses: true
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}

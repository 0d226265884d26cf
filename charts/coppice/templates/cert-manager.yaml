{{- if .Values.certManager.enabled }}
{{- /* The controller puts this Secret's ca.crt into the webhooks, so no injector is needed. */}}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: coppice-webhook
  namespace: {{ quote .Release.Namespace }}
spec:
  secretName: coppice-webhook-tls
  dnsNames:
    - coppice-webhook.{{ .Release.Namespace }}.svc
  usages: [digital signature, server auth]
  privateKey: {algorithm: ECDSA, rotationPolicy: Always}
  issuerRef: {{- .Values.certManager.issuerRef | default (dict "kind" "Issuer" "name" "coppice-ca") | toYaml | nindent 4 }}
{{- if not .Values.certManager.issuerRef }}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: coppice-ca
  namespace: {{ quote .Release.Namespace }}
spec:
  ca: {secretName: coppice-ca}
---
# Replicas see a renewed Secret up to a minute apart. With one lasting authority, all stay trusted.
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: coppice-ca
  namespace: {{ quote .Release.Namespace }}
spec:
  secretName: coppice-ca
  isCA: true
  commonName: coppice-ca
  duration: 87600h0m0s
  privateKey: {algorithm: ECDSA, rotationPolicy: Never}
  issuerRef: {kind: Issuer, name: coppice-self-signed}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: coppice-self-signed
  namespace: {{ quote .Release.Namespace }}
spec:
  selfSigned: {}
{{- end }}
{{- end }}

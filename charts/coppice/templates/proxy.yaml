{{- /* `helm upgrade --reuse-values` brings no defaults for values that are newer than the release. */ -}}
{{- $proxy := merge dict (.Values.proxy | default dict) (dict "replicas" 1 "tlsSecret" "coppice-proxy-tls" "serviceType" "ClusterIP") -}}
{{- if $proxy.enabled }}
# Nothing is bound to this account, and its Pods get no token.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: coppice-proxy
  namespace: {{ quote .Release.Namespace }}
automountServiceAccountToken: false
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: coppice-proxy
  namespace: {{ quote .Release.Namespace }}
  labels: {app.kubernetes.io/name: coppice-proxy}
spec:
  replicas: {{ int $proxy.replicas }}
  selector:
    matchLabels: {app.kubernetes.io/name: coppice-proxy}
  template:
    metadata:
      labels: {app.kubernetes.io/name: coppice-proxy}
    spec:
      serviceAccountName: coppice-proxy
      automountServiceAccountToken: false
      {{- include "coppice.podSettings" . | nindent 6 }}
      containers:
        - name: proxy
          image: {{ include "coppice.image" . | quote }}
          {{- with .Values.image.pullPolicy }}
          imagePullPolicy: {{ . }}
          {{- end }}
          command:
            - coppice
            - proxy
            - --shared
            - --listen=0.0.0.0:9443
            - --cert-dir=/etc/coppice/tls
            - --server=https://kubernetes.default.svc
            - --certificate-authority=/etc/coppice/ca/ca.crt
          {{- with $proxy.extraArgs }}
          args: {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - {name: https, containerPort: 9443}
          readinessProbe:
            tcpSocket: {port: https}
          {{- with $proxy.resources }}
          resources: {{- toYaml . | nindent 12 }}
          {{- end }}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tls, mountPath: /etc/coppice/tls, readOnly: true}
            - {name: ca, mountPath: /etc/coppice/ca, readOnly: true}
      volumes:
        - name: tls
          secret: {secretName: {{ quote $proxy.tlsSecret }}}
        - name: ca
          configMap: {name: kube-root-ca.crt}
---
apiVersion: v1
kind: Service
metadata:
  name: coppice-proxy
  namespace: {{ quote .Release.Namespace }}
  labels: {app.kubernetes.io/name: coppice-proxy}
spec:
  type: {{ $proxy.serviceType }}
  selector: {app.kubernetes.io/name: coppice-proxy}
  # Only the replica that has served a watch can resume it.
  sessionAffinity: ClientIP
  ports:
    - {name: https, port: 443, targetPort: https}
{{- if .Values.certManager.enabled }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: coppice-proxy
  namespace: {{ quote .Release.Namespace }}
spec:
  secretName: {{ quote $proxy.tlsSecret }}
  dnsNames: {{- prepend ($proxy.dnsNames | default list) (printf "coppice-proxy.%s.svc" .Release.Namespace) | toYaml | nindent 4 }}
  usages: [digital signature, server auth]
  privateKey: {algorithm: ECDSA, rotationPolicy: Always}
  issuerRef: {{- .Values.certManager.issuerRef | default (dict "kind" "Issuer" "name" "coppice-ca") | toYaml | nindent 4 }}
{{- end }}
{{- end }}

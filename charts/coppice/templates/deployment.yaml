{{- /* `helm upgrade --reuse-values` brings no defaults for values that are newer than the release. */ -}}
{{- $ports := merge dict (.Values.ports | default dict) (dict "webhook" 9443 "metrics" 8080 "health" 8081) -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: coppice
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "coppice.selector" . | nindent 4 }}
spec:
  replicas: {{ int .Values.replicas }}
  strategy:
    type: RollingUpdate
    {{- if .Values.hostNetwork }}
    # An old Pod holds its node's ports, so a further one may have nowhere to go.
    rollingUpdate: {maxUnavailable: 1, maxSurge: 0}
    {{- else }}
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
    {{- end }}
  selector:
    matchLabels: {{- include "coppice.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "coppice.labels" .Values.podLabels | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: coppice
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
      {{- include "coppice.podSettings" . | nindent 6 }}
      {{- range $field := list "affinity" "topologySpreadConstraints" }}
      {{- with get $.Values $field }}
      {{- dict $field . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      containers:
        - name: coppice
          image: {{ include "coppice.image" . | quote }}
          {{- with .Values.image.pullPolicy }}
          imagePullPolicy: {{ . }}
          {{- end }}
          command:
            - coppice
            - run
            - --namespace={{ .Release.Namespace }}
            - --enable-leader-election
            - --shutdown-delay=5s
            - --webhook-server-port={{ int $ports.webhook }}
            - --metrics-addr=:{{ int $ports.metrics }}
            {{- if ne (int $ports.health) 8081 }}
            - --health-probe-bind-address=:{{ int $ports.health }}
            {{- end }}
            {{- if .Values.certManager.enabled }}
            - --cert-dir=/etc/coppice/tls
            {{- end }}
          {{- with include "coppice.args" . | fromJsonArray }}
          args: {{- toYaml . | nindent 12 }}
          {{- end }}
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef: {apiVersion: v1, fieldPath: metadata.name}
          ports:
            - {name: webhook, containerPort: {{ int $ports.webhook }}}
            - {name: metrics, containerPort: {{ int $ports.metrics }}}
            - {name: health, containerPort: {{ int $ports.health }}}
          startupProbe:
            httpGet: {path: /healthz, port: health}
            {{- toYaml .Values.probes.startup | nindent 12 }}
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            {{- toYaml .Values.probes.liveness | nindent 12 }}
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            {{- toYaml .Values.probes.readiness | nindent 12 }}
          {{- with .Values.resources }}
          resources: {{- toYaml . | nindent 12 }}
          {{- end }}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      {{- if .Values.certManager.enabled }}
          volumeMounts:
            - {name: tls, mountPath: /etc/coppice/tls, readOnly: true}
      volumes:
        - name: tls
          secret: {secretName: coppice-webhook-tls}
      {{- end }}

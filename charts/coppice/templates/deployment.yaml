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
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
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
      securityContext:
        runAsNonRoot: true
        {{- with .Values.runAs }}
        runAsUser: {{ int . }}
        runAsGroup: {{ int . }}
        {{- end }}
        seccompProfile: {type: RuntimeDefault}
      {{- range $field := list "priorityClassName" "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" }}
      {{- with get $.Values $field }}
      {{- dict $field . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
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
            - --webhook-server-port=9443
            - --metrics-addr=:8080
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
            - {name: webhook, containerPort: 9443}
            - {name: metrics, containerPort: 8080}
            - {name: health, containerPort: 8081}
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

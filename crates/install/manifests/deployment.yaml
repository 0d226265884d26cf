# $NAMESPACE is the controller's namespace, and $IMAGE its image.
# A test keeps this equal to what charts/coppice renders with its default values.

- apiVersion: v1
  kind: Service
  metadata:
    name: coppice-webhook
    namespace: "$NAMESPACE"
    labels: &coppice {app.kubernetes.io/name: coppice}
  spec:
    selector: *coppice
    ports:
      - {name: webhook, port: 443, targetPort: webhook}

- apiVersion: v1
  kind: Service
  metadata: {name: coppice-metrics, namespace: "$NAMESPACE", labels: *coppice}
  spec:
    selector: *coppice
    # A replica that is not ready is the one whose metrics matter most.
    publishNotReadyAddresses: true
    ports:
      - {name: metrics, port: 8080, targetPort: metrics}

- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata: {name: coppice, namespace: "$NAMESPACE", labels: *coppice}
  spec:
    selector: {matchLabels: *coppice}
    maxUnavailable: 1
    unhealthyPodEvictionPolicy: AlwaysAllow

- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: coppice, namespace: "$NAMESPACE", labels: *coppice}
  spec:
    replicas: 2
    strategy:
      type: RollingUpdate
      rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
    selector: {matchLabels: *coppice}
    template:
      metadata: {labels: *coppice}
      spec:
        serviceAccountName: coppice
        securityContext:
          runAsNonRoot: true
          runAsUser: 65532
          runAsGroup: 65532
          seccompProfile: {type: RuntimeDefault}
        nodeSelector: {kubernetes.io/os: linux}
        topologySpreadConstraints:
          - topologyKey: kubernetes.io/hostname
            maxSkew: 1
            whenUnsatisfiable: ScheduleAnyway
            labelSelector: {matchLabels: *coppice}
            matchLabelKeys: [pod-template-hash]
        containers:
          - name: coppice
            image: "$IMAGE"
            # `args` is left to the user, so that their flags survive the next install.
            command:
              - coppice
              - run
              - --namespace=$NAMESPACE
              - --enable-leader-election
              - --shutdown-delay=5s
              - --webhook-server-port=9443
              - --metrics-addr=:8080
            env:
              - name: POD_NAME
                valueFrom: {fieldRef: {apiVersion: v1, fieldPath: metadata.name}}
            ports:
              - {name: webhook, containerPort: 9443}
              - {name: metrics, containerPort: 8080}
              - {name: health, containerPort: 8081}
            # Only readiness waits for the first lists, so a large cluster causes no restart.
            startupProbe:
              httpGet: {path: /healthz, port: health}
              periodSeconds: 2
              timeoutSeconds: 2
              failureThreshold: 60
            livenessProbe:
              httpGet: {path: /healthz, port: health}
              periodSeconds: 10
              timeoutSeconds: 5
              failureThreshold: 6
            readinessProbe:
              httpGet: {path: /readyz, port: health}
              periodSeconds: 2
              timeoutSeconds: 2
              failureThreshold: 3
            resources:
              requests: {cpu: 100m, memory: 128Mi}
              limits: {memory: 512Mi}
            terminationMessagePolicy: FallbackToLogsOnError
            securityContext:
              allowPrivilegeEscalation: false
              readOnlyRootFilesystem: true
              capabilities: {drop: [ALL]}

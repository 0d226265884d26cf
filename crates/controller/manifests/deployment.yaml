# $NAMESPACE is the controller's namespace, and $IMAGE its image.

- apiVersion: v1
  kind: Service
  metadata: {name: coppice-webhook, namespace: "$NAMESPACE"}
  spec:
    selector: &pods {app.kubernetes.io/name: coppice}
    ports:
      - {name: webhook, port: 443, targetPort: webhook}

- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: coppice, namespace: "$NAMESPACE"}
  spec:
    # There is no leader election, so two must never run at once.
    replicas: 1
    strategy: {type: Recreate}
    selector: {matchLabels: *pods}
    template:
      metadata: {labels: *pods}
      spec:
        serviceAccountName: coppice
        securityContext:
          runAsNonRoot: true
          runAsUser: 65532
          seccompProfile: {type: RuntimeDefault}
        containers:
          - name: coppice
            image: "$IMAGE"
            # `args` is left to the user, so that their flags survive the next install.
            command: [coppice, run, "--namespace=$NAMESPACE", --webhook-server-port=9443]
            ports:
              - {name: webhook, containerPort: 9443}
              - {name: health, containerPort: 8081}
            readinessProbe: {httpGet: {path: /readyz, port: health}, periodSeconds: 2}
            livenessProbe: {httpGet: {path: /healthz, port: health}}
            securityContext:
              allowPrivilegeEscalation: false
              readOnlyRootFilesystem: true
              capabilities: {drop: [ALL]}

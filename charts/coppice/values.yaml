# With these defaults, the chart renders what `coppice install` applies.

image:
  # The image must have `coppice` on its PATH.
  repository: coppice
  # The chart's appVersion if empty.
  tag: ""
  # Like sha256:..., to pin the image.
  digest: ""
  # Kubernetes' default if empty.
  pullPolicy: ""
  # The names of Secrets in the release's namespace.
  pullSecrets: []

# All of them admit, and one writes.
replicas: 2

# The flags of `coppice run`. An empty value, 0 or false leaves the flag out.
controller:
  # Not managed. Neither are the release's namespace, kube-system, kube-public and kube-node-lease.
  excludedNamespaces: []
  # Only namespaces that match are managed.
  includedNamespaceRegex: ""
  # Patterns for the keys that are handed down the tree.
  managedNamespaceLabels: []
  managedNamespaceAnnotations: []
  # Keys that are left off copies.
  unpropagatedLabels: []
  unpropagatedAnnotations: []
  # Each is key=value. Objects with such a label are never copied.
  noPropagationLabels: []
  # The most requests in flight, and the most in a second.
  maxReconciles: 0
  apiserverQPSThrottle: 0
  # The isolation level of a Tenant that names none: None (the default), Baseline or Strict.
  defaultIsolation: ""
  # The most subjects in a Tenant (by default 1000), and the most that one team's sources may
  # multiply into (by default 1Gi).
  maxTenantSubjects: 0
  maxTeamCopyBytes: ""
  # While no replica answers, Ignore (the default) leaves each namespace's own limit in force, and
  # Fail refuses whatever a hierarchical quota counts.
  quotaFailurePolicy: ""
  debugLogs: false
  # These come last, and so win.
  extraArgs: []

# The Pod's ports. The API server must reach `webhook`; on private GKE clusters it reaches 10250.
ports: {webhook: 9443, metrics: 8080, health: 8081}
# For an API server that cannot reach Pods, as on EKS with an overlay network. The ports are then the
# node's, and the namespace must not enforce Pod Security.
hostNetwork: false

# Enough for 10,000 namespaces with 100,000 copies.
resources:
  requests: {cpu: 100m, memory: 128Mi}
  limits: {memory: 512Mi}

# Only readiness waits for the first lists, so a large cluster causes no restart.
probes:
  startup: {periodSeconds: 2, timeoutSeconds: 2, failureThreshold: 60}
  liveness: {periodSeconds: 10, timeoutSeconds: 5, failureThreshold: 6}
  readiness: {periodSeconds: 2, timeoutSeconds: 2, failureThreshold: 3}

podDisruptionBudget:
  enabled: true
  maxUnavailable: 1

podLabels: {}
podAnnotations: {}
priorityClassName: ""
nodeSelector: {kubernetes.io/os: linux}
tolerations: []
affinity: {}
topologySpreadConstraints:
  - topologyKey: kubernetes.io/hostname
    maxSkew: 1
    whenUnsatisfiable: ScheduleAnyway
    labelSelector:
      matchLabels: {app.kubernetes.io/name: coppice}
    # Otherwise the Pods that a rollout replaces count, and the new ones can end up together.
    matchLabelKeys: [pod-template-hash]

# Null leaves the user and group to the platform, as OpenShift requires.
runAs: 65532

# Without cert-manager, the controller issues its own certificate.
certManager:
  enabled: false
  # An issuer of yours that fills in ca.crt, such as {kind: ClusterIssuer, name: internal}.
  # If empty, the chart brings an authority of its own.
  issuerRef: {}

# These two need the Prometheus Operator. `labels` is for what your Prometheus selects by.
serviceMonitor:
  enabled: false
  labels: {}
  # Prometheus' default if empty.
  interval: ""
prometheusRule:
  enabled: false
  labels: {}

# A ConfigMap with a dashboard of the quotas. `labels` is for what Grafana's sidecar selects by.
grafanaDashboard:
  enabled: false
  labels: {grafana_dashboard: "1"}

# `coppice proxy` in the cluster, for callers with tokens. Its account has no rights. It shares the
# image and the placement above.
proxy:
  enabled: false
  # A caller who reaches another replica than before has to list again.
  replicas: 1
  # A Secret with tls.crt and tls.key. With certManager.enabled, the chart has it issued.
  tlsSecret: coppice-proxy-tls
  # The names in that certificate, besides the Service's.
  dnsNames: []
  serviceType: ClusterIP
  # Enough for the default limits.
  resources:
    requests: {cpu: 50m, memory: 64Mi}
    limits: {memory: 1Gi}
  # Such as --max-watches=4000.
  extraArgs: []

# Who may ask Coppice which namespaces are theirs, as the proxy does for them.
reviewGroups: ["system:authenticated"]

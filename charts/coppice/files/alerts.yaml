# Prometheus alert rules for Coppice. Load this file as it is, or let the chart wrap it.
groups:
  - name: coppice
    rules:
      - alert: CoppiceHasNoLeader
        expr: max(coppice_leader) == 0 or absent(coppice_leader)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica writes, so revoked access lingers and anchors get no namespace.
          action: Run `coppice doctor`, and read the logs of the Pods.

      - alert: CoppiceHasSeveralWriters
        expr: sum(coppice_leader) > 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: More than one replica writes.
          action: Give every replica --enable-leader-election and the same --leader-election-id.

      - alert: CoppiceWatchIsStale
        expr: max by (resource) (coppice_watch_staleness_seconds) > 120
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.resource }} cannot be watched, so whatever rests on them waits."
          action: Run `coppice doctor`, which gives the cause, and restore that API or the controller's rights.

      - alert: CoppiceQueueIsStuck
        expr: max(min_over_time(coppice_queue_depth[15m])) > 0 and on () sum(rate(coppice_requests_total{outcome!="done"}[15m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Some writes keep failing.
          action: Run `coppice doctor`, which names the objects and gives the server's answer.

      - alert: CoppicePropagationIsSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(coppice_propagation_delay_seconds_bucket[10m]))) > 60
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Changes take over a minute to reach their copies.
          action: Check the API server's load and priority levels, and raise or drop --apiserver-qps-throttle.

      - alert: CoppiceAdmissionFails
        expr: sum(rate(coppice_admissions_total{verdict="failed"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Requests are refused because they could not be checked.
          action: Look for stale watches, and for a slow API server in coppice_admission_wait_seconds.

      - alert: CoppiceAdmissionIsSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(coppice_admission_duration_seconds_bucket[10m]))) > 0.25
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The webhooks themselves take over 250 ms.
          action: Give the Pods more CPU, and remove any CPU limit.

      - alert: CoppiceCertificateExpires
        expr: min(coppice_certificate_expiry_timestamp_seconds) - time() < 7 * 86400
        for: 1h
        labels: {severity: critical}
        annotations:
          summary: The webhook's certificate ends within a week, and with it every change to the tree.
          action: Renew the files of --cert-dir, or see in the log why the Secret coppice-webhook-cert cannot be written.

      - alert: CoppiceNamespacesAreHalted
        expr: max by (Reason) (hnc_namespace_conditions{Condition="ActivitiesHalted", Reason!="AncestorHaltActivities"}) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} namespaces are halted ({{ $labels.Reason }}): no grant or revocation reaches them."
          action: Run `coppice doctor`, and mend the parent that it names.

      - alert: CoppiceNamespacesHaveConditions
        expr: max by (Condition, Reason) (hnc_namespace_conditions{Condition!="ActivitiesHalted"}) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} namespaces have {{ $labels.Condition }} ({{ $labels.Reason }})."
          action: Run `coppice doctor`; each condition's message gives the way out.

      - alert: CoppiceTenantIsNotReady
        # A move leaves its Tenant retired on purpose.
        expr: max by (object) (coppice_not_ready{kind="Tenant", reason!="Retired"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Tenant {{ $labels.object }} is not ready, so its team may lack rights or restrictions."
          action: Run `coppice tenant describe`; the Ready condition gives the way out.

      - alert: CoppiceInstallIsNotReady
        expr: max by (object) (coppice_not_ready{kind="PackageInstall"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "PackageInstall {{ $labels.object }} is not ready, so its team may lack its CRDs or its operator."
          action: Run `kubectl describe packageinstall`; the Ready condition gives the way out.

      - alert: CoppiceQuotaIsNearlyUsedUp
        # A limit of 0 is a ban, and not a shortage.
        expr: max by (quota, resource) (coppice_quota_used) / (max by (quota, resource) (coppice_quota_hard) > 0) >= 0.9
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Quota {{ $labels.quota }} is at {{ $value | humanizePercentage }} of its {{ $labels.resource }}."
          action: Run `coppice tenant usage` to see which namespaces use it, and free some or raise the limit.

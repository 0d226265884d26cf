# For `promtool test rules`, which `.ci/slow alerts` runs. Each test has a series that must fire, and
# one that must not.
rule_files: [../charts/coppice/files/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: a broken watch is named once, whichever replicas have it
    interval: 1m
    input_series:
      - {series: 'coppice_watch_staleness_seconds{resource="packages.coppice.dev",pod="a"}', values: 0+60x5}
      - {series: 'coppice_watch_staleness_seconds{resource="packages.coppice.dev",pod="b"}', values: 0+60x5}
      - {series: 'coppice_watch_staleness_seconds{resource="namespaces",pod="a"}', values: 0 60 0 0 60 0}
    alert_rule_test:
      - {eval_time: 2m, alertname: CoppiceWatchIsStale}
      - eval_time: 4m
        alertname: CoppiceWatchIsStale
        exp_alerts:
          - exp_labels: {severity: critical, resource: packages.coppice.dev}
            exp_annotations:
              summary: packages.coppice.dev cannot be watched, so whatever rests on them waits.
              action: Run `coppice doctor`, which gives the cause, and restore that API or the controller's rights.

  - name: a Tenant that stays not ready fires, even if its reason changes
    interval: 1m
    input_series:
      - {series: 'coppice_not_ready{kind="Tenant",object="shop",reason="RootTaken"}', values: 1x9 stale}
      - {series: 'coppice_not_ready{kind="Tenant",object="shop",reason="Pending"}', values: _x10 1x10}
      - {series: 'coppice_not_ready{kind="Tenant",object="new",reason="Pending"}', values: 1x3 stale}
      - {series: 'coppice_not_ready{kind="Tenant",object="moved",reason="Retired"}', values: 1x20}
    alert_rule_test:
      - {eval_time: 14m, alertname: CoppiceTenantIsNotReady}
      - {eval_time: 16m, alertname: CoppiceInstallIsNotReady}
      - eval_time: 16m
        alertname: CoppiceTenantIsNotReady
        exp_alerts:
          - exp_labels: {severity: warning, object: shop}
            exp_annotations:
              summary: Tenant shop is not ready, so its team may lack rights or restrictions.
              action: Run `coppice tenant describe`; the Ready condition gives the way out.

  - name: an install that stays not ready fires
    interval: 1m
    input_series:
      - {series: 'coppice_not_ready{kind="PackageInstall",object="shop/db",reason="PackageNotFound"}', values: 1x20}
      - {series: 'coppice_not_ready{kind="PackageInstall",object="shop/new",reason="Pending"}', values: 1x3 stale}
    alert_rule_test:
      - {eval_time: 16m, alertname: CoppiceTenantIsNotReady}
      - eval_time: 16m
        alertname: CoppiceInstallIsNotReady
        exp_alerts:
          - exp_labels: {severity: warning, object: shop/db}
            exp_annotations:
              summary: PackageInstall shop/db is not ready, so its team may lack its CRDs or its operator.
              action: Run `kubectl describe packageinstall`; the Ready condition gives the way out.

  - name: a quota near its limit fires once, and a limit of zero never
    interval: 1m
    input_series:
      - {series: 'coppice_quota_used{quota="shop/q",resource="pods",pod="a"}', values: 9x20}
      - {series: 'coppice_quota_used{quota="shop/q",resource="pods",pod="b"}', values: 9x20}
      - {series: 'coppice_quota_hard{quota="shop/q",resource="pods",pod="a"}', values: 10x20}
      - {series: 'coppice_quota_used{quota="shop/q",resource="cpu"}', values: 8x20}
      - {series: 'coppice_quota_hard{quota="shop/q",resource="cpu"}', values: 10x20}
      - {series: 'coppice_quota_used{quota="shop/q",resource="services.nodeports"}', values: 1x20}
      - {series: 'coppice_quota_hard{quota="shop/q",resource="services.nodeports"}', values: 0x20}
    alert_rule_test:
      - eval_time: 16m
        alertname: CoppiceQuotaIsNearlyUsedUp
        exp_alerts:
          - exp_labels: {severity: warning, quota: shop/q, resource: pods}
            exp_annotations:
              summary: Quota shop/q is at 90% of its pods.
              action: Run `coppice tenant usage` to see which namespaces use it, and free some or raise the limit.

# Prometheus's rule file. docs/operate/monitoring.md has a remedy for each alert.
groups:
  - name: keelhook
    rules:
      - alert: KeelhookDown
        expr: absent(keelhook_build_info)
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: 'No pod of Keelhook answers, so no spec can change and nothing is reconciled.'
      - alert: KeelhookCallsFailing
        expr: sum(rate(keelhook_calls_total{outcome=~"Unauthorized|InvalidPlan|InvalidConfiguration|Internal|ClusterUnavailable|Overloaded|DeadlineExceeded"}[5m])) / sum(rate(keelhook_calls_total[5m])) > 0.05
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: '{{ $value | humanizePercentage }} of the calls to Keelhook fail.'
      - alert: KeelhookCertificateExpiring
        expr: min(keelhook_certificate_expiry_timestamp_seconds) - time() < 14 * 86400
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "Keelhook's certificate expires within 14 days."
      - alert: KeelhookCredentialsUnreadable
        expr: max(keelhook_credentials_unreadable) == 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: 'A pod of Keelhook cannot read its Secrets, and goes on with older credentials.'
      - alert: KeelhookParentsHeld
        expr: sum by (kind, reason) (increase(keelhook_held_calls_total{reason!="Paused"}[1h])) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: 'A {{ $labels.kind }} has been held in the last hour, for {{ $labels.reason }}.'
      - alert: KeelhookObservationsFailing
        expr: sum by (kind) (rate(keelhook_failed_observations_total[5m])) > 0
        for: 20m
        labels: { severity: warning }
        annotations:
          summary: 'Keelhook keeps failing to reach a pod of a {{ $labels.kind }}.'
      - alert: KeelhookEffectsFailing
        expr: sum by (kind, type) (rate(keelhook_effects_total{outcome="failed"}[5m])) > 0
        for: 20m
        labels: { severity: warning }
        annotations:
          summary: "Keelhook's {{ $labels.type }} writes for a {{ $labels.kind }} keep failing."
  - name: keelhook-redis
    rules:
      # Each cluster is synced every ten seconds. Without that, the alerts below have no data.
      - alert: RedisIsNotSynced
        expr: count(max_over_time(keelhook_redis_has_master[6h])) unless sum(rate(keelhook_calls_total{route="sync",kind="RedisCluster"}[3m])) > 0
        for: 3m
        labels: { severity: critical }
        annotations:
          summary: 'No RedisCluster is synced, so Keelhook can neither fail over nor tell how they are.'
      - alert: RedisHasNoMaster
        expr: max by (parent_namespace, parent) (keelhook_redis_has_master) == 0
        for: 3m
        labels: { severity: critical }
        annotations:
          summary: 'RedisCluster {{ $labels.parent_namespace }}/{{ $labels.parent }} has no master, and takes no writes.'
      - alert: RedisSavesFailing
        expr: min by (parent_namespace, parent) (keelhook_redis_servers_failing_saves) > 0
        for: 3m
        labels: { severity: critical }
        annotations:
          summary: 'RedisCluster {{ $labels.parent_namespace }}/{{ $labels.parent }} has a server that cannot save.'
      - alert: RedisBackupStale
        expr: time() - max by (parent_namespace, parent) (keelhook_redis_backup_due_timestamp_seconds) > 2 * 3600
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: 'RedisCluster {{ $labels.parent_namespace }}/{{ $labels.parent }} is over two hours late with a scheduled backup.'
      - alert: RedisCertificateExpiring
        expr: max by (parent_namespace, parent) (keelhook_redis_certificate_expiry_timestamp_seconds) - time() < 7 * 86400
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: 'RedisCluster {{ $labels.parent_namespace }}/{{ $labels.parent }} serves a certificate that expires within 7 days.'

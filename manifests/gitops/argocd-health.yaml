# kubectl -n argocd patch configmap argocd-cm --patch-file manifests/gitops/argocd-health.yaml
data:
  resource.customizations.health.prestooperator.k8s.io_PrestoCluster: &ready |
    local status = obj.status or {}
    if status.observedGeneration ~= obj.metadata.generation then
      return { status = "Progressing", message = "Waiting for Keelhook" }
    end
    local verdicts = { Stalled = "Degraded", Reconciling = "Progressing" }
    local health = { status = "Healthy" }
    for _, condition in ipairs(status.conditions or {}) do
      if verdicts[condition.type] and condition.status == "True" then
        return { status = verdicts[condition.type], message = condition.message }
      elseif condition.type == "Ready" then
        health.message = condition.message
        if condition.reason == "Paused" then health.status = "Suspended" end
      end
    end
    return health
  resource.customizations.health.pravega.pravega.io_PravegaCluster: *ready
  resource.customizations.health.anywhy.github.io_RedisCluster: *ready
  resource.customizations.health.anywhy.github.io_RedisBackup: *ready
  resource.customizations.health.hazelcast.com_Hazelcast: *ready
  resource.customizations.health.hazelcast.com_ReplicatedMap: &state |
    local status = obj.status or {}
    local health = { Success = "Healthy", Failed = "Degraded" }
    return { status = health[status.state] or "Progressing", message = status.message }
  resource.customizations.health.hazelcast.com_Map: *state
  resource.customizations.health.hazelcast.com_MultiMap: *state
  resource.customizations.health.hazelcast.com_Queue: *state
  resource.customizations.health.hazelcast.com_Topic: *state
  resource.customizations.health.risingwave.risingwavelabs.com_RisingWaveScaleView: |
    if (obj.status or {}).locked then return { status = "Healthy" } end
    return { status = "Progressing", message = "Waiting for the lock" }

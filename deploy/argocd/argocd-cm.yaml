# Written from the scripts beside it by go test ./test/artifacts/argocd -update. Apply it with
#   kubectl -n argocd patch configmap argocd-cm --patch-file deploy/argocd/argocd-cm.yaml
# or list it among the patches of Argo CD's kustomization.
apiVersion: v1
data:
  resource.customizations.health.nodepool.crossplane.io_NodePool: |
    -- The health of a NodePool or a NodePoolClaim.
    local function health(status, condition)
      local message = condition.reason or condition.type
      if condition.message ~= nil and condition.message ~= "" then
        message = message .. ": " .. condition.message
      end
      return {status = status, message = message}
    end

    local conditions = {}
    for _, condition in ipairs(obj.status and obj.status.conditions or {}) do
      conditions[condition.type] = condition
    end
    local synced, ready = conditions.Synced or {}, conditions.Ready or {}
    local valid, progressing, degraded = conditions.Valid or {}, conditions.Progressing or {}, conditions.Degraded or {}

    -- A function's conditions have no generation, and Ready keeps its old one after
    -- a refused edit. Crossplane stamps Responsive before it calls the function and
    -- Synced after, so the two together tell which spec was seen.
    local seen = (conditions.Responsive or synced).observedGeneration
    if seen == nil or seen ~= obj.metadata.generation or synced.observedGeneration ~= seen then
      return {status = "Progressing", message = "Waiting for Crossplane to read the spec"}
    end

    if synced.reason == "ReconcilePaused" then return health("Suspended", synced) end
    if valid.status == "False" then return health("Degraded", valid) end
    if degraded.status == "True" then return health("Degraded", degraded) end
    if synced.status == "False" then return health("Degraded", synced) end
    -- A claim stays Synced while its composite cannot reach the function.
    if valid.reason == "FatalError" then return health("Degraded", valid) end

    local waits = {Paused = true, WaitingForWindow = true, WaitingForSlot = true, HeldByClass = true, WaitingForApproval = true}
    if progressing.status == "True" then
      return health(waits[progressing.reason] and "Suspended" or "Progressing", progressing)
    end
    if progressing.reason == "Failed" then return health("Degraded", progressing) end
    if progressing.reason == "Settled" and ready.status == "True" then return health("Healthy", progressing) end
    return {status = "Progressing", message = "Waiting for nodes to serve"}
  resource.customizations.health.nodepool.crossplane.io_NodePoolClaim: |
    -- The health of a NodePool or a NodePoolClaim.
    local function health(status, condition)
      local message = condition.reason or condition.type
      if condition.message ~= nil and condition.message ~= "" then
        message = message .. ": " .. condition.message
      end
      return {status = status, message = message}
    end

    local conditions = {}
    for _, condition in ipairs(obj.status and obj.status.conditions or {}) do
      conditions[condition.type] = condition
    end
    local synced, ready = conditions.Synced or {}, conditions.Ready or {}
    local valid, progressing, degraded = conditions.Valid or {}, conditions.Progressing or {}, conditions.Degraded or {}

    -- A function's conditions have no generation, and Ready keeps its old one after
    -- a refused edit. Crossplane stamps Responsive before it calls the function and
    -- Synced after, so the two together tell which spec was seen.
    local seen = (conditions.Responsive or synced).observedGeneration
    if seen == nil or seen ~= obj.metadata.generation or synced.observedGeneration ~= seen then
      return {status = "Progressing", message = "Waiting for Crossplane to read the spec"}
    end

    if synced.reason == "ReconcilePaused" then return health("Suspended", synced) end
    if valid.status == "False" then return health("Degraded", valid) end
    if degraded.status == "True" then return health("Degraded", degraded) end
    if synced.status == "False" then return health("Degraded", synced) end
    -- A claim stays Synced while its composite cannot reach the function.
    if valid.reason == "FatalError" then return health("Degraded", valid) end

    local waits = {Paused = true, WaitingForWindow = true, WaitingForSlot = true, HeldByClass = true, WaitingForApproval = true}
    if progressing.status == "True" then
      return health(waits[progressing.reason] and "Suspended" or "Progressing", progressing)
    end
    if progressing.reason == "Failed" then return health("Degraded", progressing) end
    if progressing.reason == "Settled" and ready.status == "True" then return health("Healthy", progressing) end
    return {status = "Progressing", message = "Waiting for nodes to serve"}
  resource.customizations.health.nodepool.crossplane.io_NodePoolClass: |
    -- The health of a NodePoolClass.
    local function health(status, condition)
      local message = condition.reason or condition.type
      if condition.message ~= nil and condition.message ~= "" then
        message = message .. ": " .. condition.message
      end
      return {status = status, message = message}
    end

    local status, conditions = obj.status or {}, {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end
    local ready, degraded = conditions.Ready or {}, conditions.Degraded or {}

    -- A failed look-up may leave the rest of the status as it was.
    local function current(condition)
      local seen = condition.observedGeneration or status.observedGeneration
      return seen ~= nil and seen == obj.metadata.generation
    end

    if degraded.status == "True" and current(degraded) then return health("Degraded", degraded) end
    if ready.status == "False" and current(ready) then return health("Degraded", ready) end
    if ready.status == "True" and current({}) then return health("Healthy", ready) end
    return {status = "Progressing", message = "Waiting for the provider to read the spec"}
kind: ConfigMap
metadata:
  name: argocd-cm

# Written from the scripts beside it by go test ./test/artifacts/argocd -update. Apply it with
#   kubectl -n argocd patch configmap argocd-cm --patch-file deploy/argocd/argocd-cm.yaml
# or list it among the patches of Argo CD's kustomization.
apiVersion: v1
data:
  resource.customizations.actions.nodepool.crossplane.io_NodePool: |
    definitions:
    - action.lua: |
        obj.spec.rollout = obj.spec.rollout or {}
        obj.spec.rollout.paused = true
        return obj
      name: pause
    - action.lua: |
        -- Removing the field would leave a pause that comes from the class's defaults.
        obj.spec.rollout = obj.spec.rollout or {}
        obj.spec.rollout.paused = false
        return obj
      name: resume
    - action.lua: |
        -- Starts the pending change, or tries it again. It never forces.
        obj.spec.rollout = obj.spec.rollout or {}
        local override, last = {change = obj.status.pendingChange.id, attempt = 1}, obj.spec.rollout.override or {}
        if last.change == override.change then override.attempt = (last.attempt or 1) + 1 end
        obj.spec.rollout.override = override
        return obj
      name: start-now
    - action.lua: |
        -- Starts the pending change, or tries it again. It never forces.
        obj.spec.rollout = obj.spec.rollout or {}
        local override, last = {change = obj.status.pendingChange.id, attempt = 1}, obj.spec.rollout.override or {}
        if last.change == override.change then override.attempt = (last.attempt or 1) + 1 end
        obj.spec.rollout.override = override
        return obj
      name: retry
    - action.lua: |
        obj.spec.rollout = obj.spec.rollout or {}
        obj.spec.rollout.approved = obj.status.pendingChange.id
        return obj
      name: approve
    discovery.lua: |
      -- The actions of a pool, a claim or a class, and which of them apply now.
      local paused = (obj.spec.rollout or {}).paused == true
      local actions = {pause = {disabled = paused}, resume = {disabled = not paused}}
      if obj.kind == "NodePoolClass" then return actions end

      local status = obj.status or {}
      local change, failed = status.pendingChange or {}, status.failure ~= nil
      local overridable = {Paused = true, WaitingForStage = true, WaitingForWindow = true, HeldByClass = true}
      actions["start-now"] = {disabled = overridable[change.waitingFor or ""] == nil}
      actions.retry = {disabled = change.id == nil or not failed}
      actions.approve = {disabled = change.waitingFor ~= "WaitingForApproval"}
      return actions
  resource.customizations.actions.nodepool.crossplane.io_NodePoolClaim: |
    definitions:
    - action.lua: |
        obj.spec.rollout = obj.spec.rollout or {}
        obj.spec.rollout.paused = true
        return obj
      name: pause
    - action.lua: |
        -- Removing the field would leave a pause that comes from the class's defaults.
        obj.spec.rollout = obj.spec.rollout or {}
        obj.spec.rollout.paused = false
        return obj
      name: resume
    - action.lua: |
        -- Starts the pending change, or tries it again. It never forces.
        obj.spec.rollout = obj.spec.rollout or {}
        local override, last = {change = obj.status.pendingChange.id, attempt = 1}, obj.spec.rollout.override or {}
        if last.change == override.change then override.attempt = (last.attempt or 1) + 1 end
        obj.spec.rollout.override = override
        return obj
      name: start-now
    - action.lua: |
        -- Starts the pending change, or tries it again. It never forces.
        obj.spec.rollout = obj.spec.rollout or {}
        local override, last = {change = obj.status.pendingChange.id, attempt = 1}, obj.spec.rollout.override or {}
        if last.change == override.change then override.attempt = (last.attempt or 1) + 1 end
        obj.spec.rollout.override = override
        return obj
      name: retry
    - action.lua: |
        obj.spec.rollout = obj.spec.rollout or {}
        obj.spec.rollout.approved = obj.status.pendingChange.id
        return obj
      name: approve
    discovery.lua: |
      -- The actions of a pool, a claim or a class, and which of them apply now.
      local paused = (obj.spec.rollout or {}).paused == true
      local actions = {pause = {disabled = paused}, resume = {disabled = not paused}}
      if obj.kind == "NodePoolClass" then return actions end

      local status = obj.status or {}
      local change, failed = status.pendingChange or {}, status.failure ~= nil
      local overridable = {Paused = true, WaitingForStage = true, WaitingForWindow = true, HeldByClass = true}
      actions["start-now"] = {disabled = overridable[change.waitingFor or ""] == nil}
      actions.retry = {disabled = change.id == nil or not failed}
      actions.approve = {disabled = change.waitingFor ~= "WaitingForApproval"}
      return actions
  resource.customizations.actions.nodepool.crossplane.io_NodePoolClass: |
    definitions:
    - action.lua: |
        obj.spec.rollout = obj.spec.rollout or {}
        obj.spec.rollout.paused = true
        return obj
      name: pause
    - action.lua: |
        -- Removing the field would leave a pause that comes from the class's defaults.
        obj.spec.rollout = obj.spec.rollout or {}
        obj.spec.rollout.paused = false
        return obj
      name: resume
    discovery.lua: |
      -- The actions of a pool, a claim or a class, and which of them apply now.
      local paused = (obj.spec.rollout or {}).paused == true
      local actions = {pause = {disabled = paused}, resume = {disabled = not paused}}
      if obj.kind == "NodePoolClass" then return actions end

      local status = obj.status or {}
      local change, failed = status.pendingChange or {}, status.failure ~= nil
      local overridable = {Paused = true, WaitingForStage = true, WaitingForWindow = true, HeldByClass = true}
      actions["start-now"] = {disabled = overridable[change.waitingFor or ""] == nil}
      actions.retry = {disabled = change.id == nil or not failed}
      actions.approve = {disabled = change.waitingFor ~= "WaitingForApproval"}
      return actions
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

    -- Argo CD syncs no later commit while a wave waits for health, so a pool that waits must
    -- be Healthy: that commit may be what it waits for.
    local waits = {
      Paused = true, WaitingForStage = true, WaitingForWindow = true, WaitingForSlot = true, HeldByClass = true,
      ReleaseBlocked = true, Soaking = true, WaitingForApproval = true,
    }
    if progressing.status == "True" then
      return health(waits[progressing.reason] and "Healthy" or "Progressing", progressing)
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

    -- Argo CD syncs no later commit while a wave waits for health, so a pool that waits must
    -- be Healthy: that commit may be what it waits for.
    local waits = {
      Paused = true, WaitingForStage = true, WaitingForWindow = true, WaitingForSlot = true, HeldByClass = true,
      ReleaseBlocked = true, Soaking = true, WaitingForApproval = true,
    }
    if progressing.status == "True" then
      return health(waits[progressing.reason] and "Healthy" or "Progressing", progressing)
    end
    if progressing.reason == "Failed" then return health("Degraded", progressing) end
    if progressing.reason == "Settled" and ready.status == "True" then return health("Healthy", progressing) end
    return {status = "Progressing", message = "Waiting for nodes to serve"}
  resource.customizations.health.nodepool.crossplane.io_NodePoolClass: |
    -- The health of a NodePoolClass. It is Healthy only once its edit has reached its pools,
    -- so a progressive sync stops at a bad one. What teams do to their own pools stops nothing.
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
    local ready, degraded, progressing = conditions.Ready or {}, conditions.Degraded or {}, conditions.Progressing or {}

    -- A failed look-up may leave the rest of the status as it was.
    local function current(condition)
      local seen = condition.observedGeneration or status.observedGeneration
      return seen ~= nil and seen == obj.metadata.generation
    end

    local ofPools = degraded.reason == "ChangeFailed" or degraded.reason == "PoolsDegraded"
    if degraded.status == "True" and not ofPools and current(degraded) then return health("Degraded", degraded) end
    if ready.status == "False" and current(ready) then return health("Degraded", ready) end
    if ready.status ~= "True" or not current({}) or progressing.type == nil or not current(progressing) then
      return {status = "Progressing", message = "Waiting for the provider to read the spec"}
    end

    if progressing.reason == "Preparing" then return health("Progressing", progressing) end
    if degraded.reason == "ChangeFailed" then return health("Degraded", degraded) end
    if progressing.reason == "Paused" then return health("Suspended", progressing) end
    if progressing.status == "True" and progressing.reason ~= "PoolsChanging" then return health("Progressing", progressing) end
    return health("Healthy", ofPools and degraded or ready)
  resource.customizations.health.nodepool.m.crossplane.io_LaunchTemplate: |
    -- The health of a pool's managed resource. Argo CD's own check reads only Synced and
    -- Ready, and a group whose roll has failed is both.
    local status, conditions = obj.status or {}, {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end
    local synced, ready = conditions.Synced or {}, conditions.Ready or {}
    local at = status.atProvider or {}
    local rollout, progress = at.rollout or {}, at.progress or {}

    if status.observedGeneration ~= obj.metadata.generation and synced.status ~= "False" then
      return {status = "Progressing", message = "Waiting for the provider to read the spec"}
    end
    if synced.reason == "ReconcilePaused" then return {status = "Suspended", message = synced.reason} end
    if synced.status == "False" then return {status = "Degraded", message = synced.message or synced.reason} end

    local failure = rollout.lastFailure
    if failure ~= nil then return {status = "Degraded", message = failure.reason .. ": " .. ((failure.cause or {}).message or failure.advice or "")} end
    if (rollout.drain or {}).overdue then return {status = "Degraded", message = rollout.drain.waitingFor or "A drain has passed its deadline"} end
    local handover = rollout.handover or {}
    if handover.trouble ~= nil then return {status = "Degraded", message = handover.message} end
    if at.state == "DEGRADED" then return {status = "Degraded", message = "EKS reports the group as degraded"} end

    local passing = {Creating = true, Deleting = true}
    if ready.status == "False" and not passing[ready.reason] then return {status = "Degraded", message = ready.message or ready.reason} end
    if ready.status ~= "True" then return {status = "Progressing", message = ready.reason or ""} end
    if rollout.phase == "Waiting" then return {status = "Suspended", message = progress.message or ""} end
    if rollout.phase ~= nil and rollout.phase ~= "Settled" then return {status = "Progressing", message = progress.message or rollout.phase} end
    if handover.phase == "Draining" then return {status = "Progressing", message = handover.message} end
    return {status = "Healthy", message = ready.reason}
  resource.customizations.health.nodepool.m.crossplane.io_NodeGroup: |
    -- The health of a pool's managed resource. Argo CD's own check reads only Synced and
    -- Ready, and a group whose roll has failed is both.
    local status, conditions = obj.status or {}, {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end
    local synced, ready = conditions.Synced or {}, conditions.Ready or {}
    local at = status.atProvider or {}
    local rollout, progress = at.rollout or {}, at.progress or {}

    if status.observedGeneration ~= obj.metadata.generation and synced.status ~= "False" then
      return {status = "Progressing", message = "Waiting for the provider to read the spec"}
    end
    if synced.reason == "ReconcilePaused" then return {status = "Suspended", message = synced.reason} end
    if synced.status == "False" then return {status = "Degraded", message = synced.message or synced.reason} end

    local failure = rollout.lastFailure
    if failure ~= nil then return {status = "Degraded", message = failure.reason .. ": " .. ((failure.cause or {}).message or failure.advice or "")} end
    if (rollout.drain or {}).overdue then return {status = "Degraded", message = rollout.drain.waitingFor or "A drain has passed its deadline"} end
    local handover = rollout.handover or {}
    if handover.trouble ~= nil then return {status = "Degraded", message = handover.message} end
    if at.state == "DEGRADED" then return {status = "Degraded", message = "EKS reports the group as degraded"} end

    local passing = {Creating = true, Deleting = true}
    if ready.status == "False" and not passing[ready.reason] then return {status = "Degraded", message = ready.message or ready.reason} end
    if ready.status ~= "True" then return {status = "Progressing", message = ready.reason or ""} end
    if rollout.phase == "Waiting" then return {status = "Suspended", message = progress.message or ""} end
    if rollout.phase ~= nil and rollout.phase ~= "Settled" then return {status = "Progressing", message = progress.message or rollout.phase} end
    if handover.phase == "Draining" then return {status = "Progressing", message = handover.message} end
    return {status = "Healthy", message = ready.reason}
  resource.customizations.health.nodepool.m.crossplane.io_Object: |
    -- The health of a pool's managed resource. Argo CD's own check reads only Synced and
    -- Ready, and a group whose roll has failed is both.
    local status, conditions = obj.status or {}, {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end
    local synced, ready = conditions.Synced or {}, conditions.Ready or {}
    local at = status.atProvider or {}
    local rollout, progress = at.rollout or {}, at.progress or {}

    if status.observedGeneration ~= obj.metadata.generation and synced.status ~= "False" then
      return {status = "Progressing", message = "Waiting for the provider to read the spec"}
    end
    if synced.reason == "ReconcilePaused" then return {status = "Suspended", message = synced.reason} end
    if synced.status == "False" then return {status = "Degraded", message = synced.message or synced.reason} end

    local failure = rollout.lastFailure
    if failure ~= nil then return {status = "Degraded", message = failure.reason .. ": " .. ((failure.cause or {}).message or failure.advice or "")} end
    if (rollout.drain or {}).overdue then return {status = "Degraded", message = rollout.drain.waitingFor or "A drain has passed its deadline"} end
    local handover = rollout.handover or {}
    if handover.trouble ~= nil then return {status = "Degraded", message = handover.message} end
    if at.state == "DEGRADED" then return {status = "Degraded", message = "EKS reports the group as degraded"} end

    local passing = {Creating = true, Deleting = true}
    if ready.status == "False" and not passing[ready.reason] then return {status = "Degraded", message = ready.message or ready.reason} end
    if ready.status ~= "True" then return {status = "Progressing", message = ready.reason or ""} end
    if rollout.phase == "Waiting" then return {status = "Suspended", message = progress.message or ""} end
    if rollout.phase ~= nil and rollout.phase ~= "Settled" then return {status = "Progressing", message = progress.message or rollout.phase} end
    if handover.phase == "Draining" then return {status = "Progressing", message = handover.message} end
    return {status = "Healthy", message = ready.reason}
  resource.customizations.health.pkg.crossplane.io_Configuration: |
    -- The health of a Crossplane package. Argo CD's own check calls a Provider that is
    -- being installed Degraded, which fails the sync.
    local status, conditions = obj.status or {}, {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end

    if status.currentIdentifier ~= obj.spec.package then
      return {status = "Progressing", message = "Waiting for Crossplane to fetch " .. obj.spec.package}
    end
    for _, name in ipairs({"Installed", "Healthy"}) do
      local condition = conditions[name] or {}
      if condition.status ~= "True" or (condition.observedGeneration or obj.metadata.generation) ~= obj.metadata.generation then
        return {status = "Progressing", message = condition.message or ("Waiting for the package to be " .. name)}
      end
    end
    return {status = "Healthy", message = ""}
  resource.customizations.health.pkg.crossplane.io_Function: |
    -- The health of a Crossplane package. Argo CD's own check calls a Provider that is
    -- being installed Degraded, which fails the sync.
    local status, conditions = obj.status or {}, {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end

    if status.currentIdentifier ~= obj.spec.package then
      return {status = "Progressing", message = "Waiting for Crossplane to fetch " .. obj.spec.package}
    end
    for _, name in ipairs({"Installed", "Healthy"}) do
      local condition = conditions[name] or {}
      if condition.status ~= "True" or (condition.observedGeneration or obj.metadata.generation) ~= obj.metadata.generation then
        return {status = "Progressing", message = condition.message or ("Waiting for the package to be " .. name)}
      end
    end
    return {status = "Healthy", message = ""}
  resource.customizations.health.pkg.crossplane.io_Provider: |
    -- The health of a Crossplane package. Argo CD's own check calls a Provider that is
    -- being installed Degraded, which fails the sync.
    local status, conditions = obj.status or {}, {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end

    if status.currentIdentifier ~= obj.spec.package then
      return {status = "Progressing", message = "Waiting for Crossplane to fetch " .. obj.spec.package}
    end
    for _, name in ipairs({"Installed", "Healthy"}) do
      local condition = conditions[name] or {}
      if condition.status ~= "True" or (condition.observedGeneration or obj.metadata.generation) ~= obj.metadata.generation then
        return {status = "Progressing", message = condition.message or ("Waiting for the package to be " .. name)}
      end
    end
    return {status = "Healthy", message = ""}
kind: ConfigMap
metadata:
  name: argocd-cm

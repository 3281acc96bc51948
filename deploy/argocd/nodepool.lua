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

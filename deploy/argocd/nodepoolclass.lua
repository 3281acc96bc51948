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

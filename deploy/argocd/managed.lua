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

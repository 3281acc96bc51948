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

-- Starts the pending change, or tries it again. It never forces.
obj.spec.rollout = obj.spec.rollout or {}
local override, last = {change = obj.status.pendingChange.id, attempt = 1}, obj.spec.rollout.override or {}
if last.change == override.change then override.attempt = (last.attempt or 1) + 1 end
obj.spec.rollout.override = override
return obj

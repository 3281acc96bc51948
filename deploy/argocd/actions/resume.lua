-- Removing the field would leave a pause that comes from the class's defaults.
obj.spec.rollout = obj.spec.rollout or {}
obj.spec.rollout.paused = false
return obj

obj.spec.rollout = obj.spec.rollout or {}
obj.spec.rollout.approved = obj.status.pendingChange.id
return obj

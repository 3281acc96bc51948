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

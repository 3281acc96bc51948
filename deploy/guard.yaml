# Refuses to delete NodePool's packages and definitions, unless they are
# labelled for it. Such a deletion deletes no node, but it leaves every pool
# unmanaged until someone repairs it. Needs Kubernetes 1.30 or later.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: nodepool-guard
spec:
  matchConstraints:
    resourceRules:
      - operations: [DELETE]
        apiGroups: [pkg.crossplane.io]
        apiVersions: ["*"]
        resources: [providers, functions, configurations, providerrevisions, functionrevisions, configurationrevisions]
      - operations: [DELETE]
        apiGroups: [apiextensions.crossplane.io]
        apiVersions: ["*"]
        resources: [compositeresourcedefinitions, managedresourcedefinitions]
      - operations: [DELETE]
        apiGroups: [apiextensions.k8s.io]
        apiVersions: ["*"]
        resources: [customresourcedefinitions]
  matchConditions:
    # A package is known by its image, since its name is the installer's choice.
    - name: ours
      expression: >-
        request.resource.group != 'pkg.crossplane.io'
        ? oldObject.metadata.name.matches('^[a-z]+[.]nodepool([.]m)?[.]crossplane[.]io$')
        : (has(oldObject.spec.image) ? oldObject.spec.image : oldObject.spec['package'])
        .matches('/(provider|function|configuration)-nodepool[:@]')
    - name: in-use
      expression: "!has(oldObject.spec.desiredState) || oldObject.spec.desiredState == 'Active'"
    # These two finish a deletion that was allowed. Refusing them would leave it half done.
    - name: not-a-consequence
      expression: >-
        !request.userInfo.username.matches(
        '^system:(kube-controller-manager|serviceaccount:kube-system:generic-garbage-collector|serviceaccount:[^:]+:crossplane)$')
  validations:
    - expression: "oldObject.metadata.?labels[?'nodepool.crossplane.io/allow-deletion'].orValue('') == 'true'"
      reason: Forbidden
      messageExpression: >-
        'NodePool needs this ' + request.kind.kind + '. Without it pools are no longer managed: their nodes keep running in AWS, ' +
        'but get no edits or repairs, and pools, claims and classes may be removed from this cluster. ' +
        'To uninstall, delete the pools and classes first. To go on, run: kubectl label ' +
        request.resource.resource + '.' + request.resource.group + ' ' + oldObject.metadata.name +
        ' nodepool.crossplane.io/allow-deletion=true'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: nodepool-guard
spec:
  policyName: nodepool-guard
  validationActions: [Deny]

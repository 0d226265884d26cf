# On the target, this stops the move of `committed` after its commit, and the others before it.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: obstacle}
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [secrets], operations: [CREATE]}
      - {apiGroups: [batch], apiVersions: [v1], resources: [cronjobs], operations: [UPDATE]}
  validations:
    - expression: >-
        object.kind == 'Secret' ? request.namespace == 'committed-sub' : object.spec.suspend == true
      message: the move is interrupted
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: obstacle}
spec: {policyName: obstacle, validationActions: [Deny]}

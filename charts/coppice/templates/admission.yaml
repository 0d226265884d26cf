{{- /*
Only the parts of the admission rules that never change. The controller fills in the webhooks and
creates each binding's policy, so an upgrade has nothing of the controller's to undo.
*/}}
{{- range $kind := list "Mutating" "Validating" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: {{ $kind }}WebhookConfiguration
metadata:
  name: coppice-{{ lower $kind }}-webhook-configuration
  labels: {app.kubernetes.io/part-of: coppice}
  # Otherwise AKS makes every webhook skip the namespaces that have certain labels.
  annotations: {admissions.enforcer/disabled: "true"}
{{- end }}

{{- range $policy, $action := dict
  "copies" "Deny"
  "namespaces" "Deny"
  "protection" "Deny"
  "safeguards" "Deny"
  "config" "Deny"
  "quotas" "Deny"
  "generated-quotas" "Deny"
  "membership" "Deny"
  "owners-namespaces" "Deny"
  "tenant-objects" "Deny"
  "tenant-copies" "Deny"
  "tenant-templates" "Deny"
  "tenant-deletion" "Deny"
  "tenant-lifetime" "Deny"
  "tenant-quotas" "Deny"
  "package-objects" "Deny"
  "package-records" "Deny"
  "packages" "Deny"
  "futile-edits" "Warn"
  "guardrail-pods" "Deny"
  "guardrail-placement" "Deny"
  "guardrail-claims" "Deny"
  "guardrail-ingresses" "Deny"
  "guardrail-gateways" "Deny"
  "guardrail-services" "Deny"
  "guardrail-network-policies" "Deny"
  "guardrail-namespaces" "Deny"
  "guardrail-cordon" "Deny"
  "guardrail-workloads" "Warn"
  "guardrail-rules" "Deny"
  "guardrail-audits" "Warn"
}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: coppice-{{ $policy }}
  labels: {app.kubernetes.io/part-of: coppice}
spec:
  policyName: coppice-{{ $policy }}
  validationActions: [{{ $action }}]
{{- end }}

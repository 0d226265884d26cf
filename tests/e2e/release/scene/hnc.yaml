# Just enough of HNC for a takeover, which carries these flags over.
{apiVersion: v1, kind: Namespace, metadata: {name: hnc-system}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: hnc-controller-manager, namespace: hnc-system}
spec:
  replicas: 2
  selector: {matchLabels: {control-plane: controller-manager}}
  template:
    metadata: {labels: {control-plane: controller-manager}}
    spec:
      containers:
        - name: manager
          image: hnc-manager
          args:
            - --enable-hrq
            - --excluded-namespace=hnc-system
            - --managed-namespace-label=team.example.com/cost
            - --managed-namespace-annotation=team.example.com/contact
            - --unpropagated-label=local
            - --unpropagated-annotation=local-note
            - --nopropagation-label=stays=true
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: hnc-validating-webhook-configuration}
webhooks:
  # It has no rules, so it is never called.
  - name: namespaces.hnc.x-k8s.io
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {service: {namespace: hnc-system, name: hnc-webhook-service}}

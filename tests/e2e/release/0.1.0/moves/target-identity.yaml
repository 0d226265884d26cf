---
apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: "2026-12-30T00:07:15Z"
  labels:
    kubernetes.io/metadata.name: kube-system
  name: kube-system
  uid: e861b19c-f826-4dde-b71a-c3f146f87f8c
spec:
  finalizers:
  - kubernetes
status:
  phase: Active

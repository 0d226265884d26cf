# Manifests that give `coppice plan` something to say in each part of its report.
apiVersion: coppice.dev/v1alpha1
kind: Tenant
metadata: {name: lab}
spec:
  owners: [{kind: User, name: lee}]
  resourceQuotas: {items: [{hard: {pods: "1"}}]}
---
{apiVersion: hnc.x-k8s.io/v1alpha2, kind: SubnamespaceAnchor, metadata: {name: lab-a, namespace: lab}}
---
apiVersion: hnc.x-k8s.io/v1alpha2
kind: HierarchyConfiguration
metadata: {name: hierarchy, namespace: orphan}
spec: {parent: acme}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: over-quota, namespace: lab}
spec:
  replicas: 2
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: c, image: i}]}}
---
apiVersion: v1
kind: Service
metadata: {name: refused, namespace: shop}
spec: {type: NodePort, ports: [{port: 80}]}
---
apiVersion: coppice.dev/v1alpha1
kind: PackageInstall
metadata: {name: broken, namespace: lab}
spec: {package: absent, version: 1.0.0}

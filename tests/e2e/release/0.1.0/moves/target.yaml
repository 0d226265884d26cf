---
apiVersion: v1
kind: Namespace
metadata:
  annotations:
    coppice.dev/move: d9d675775d14bc92/3062f835e5ea20dd708b
  creationTimestamp: "2026-12-30T00:07:32Z"
  labels:
    aborted.tree.hnc.x-k8s.io/depth: "0"
    hnc.x-k8s.io/included-namespace: "true"
    kubernetes.io/metadata.name: aborted
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{".":{},"f:kubernetes.io/metadata.name":{}}}},"manager":"ureq","operation":"Update","time":"2026-12-30T00:07:27Z"}]
  name: aborted
  uid: 127842cf-491f-4024-bc9c-c682b4a94eab
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
apiVersion: v1
kind: Namespace
metadata:
  annotations:
    coppice.dev/move: d9d675775d14bc92/3ad9fc91294cca559d7d
    hnc.x-k8s.io/subnamespace-of: aborted
  creationTimestamp: "2026-12-30T00:07:32Z"
  labels:
    aborted-sub.tree.hnc.x-k8s.io/depth: "0"
    aborted.tree.hnc.x-k8s.io/depth: "1"
    hnc.x-k8s.io/included-namespace: "true"
    kubernetes.io/metadata.name: aborted-sub
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:hnc.x-k8s.io/subnamespace-of":{}},"f:labels":{".":{},"f:aborted-sub.tree.hnc.x-k8s.io/depth":{},"f:aborted.tree.hnc.x-k8s.io/depth":{},"f:hnc.x-k8s.io/included-namespace":{},"f:kubernetes.io/metadata.name":{}}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:32Z"}]
  name: aborted-sub
  uid: afdc730f-e077-436d-bf0d-27cf700c0378
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
apiVersion: v1
kind: Namespace
metadata:
  annotations:
    coppice.dev/move: 8ba942f52d63c17d/aa90b200c32c5223cbaa
  creationTimestamp: "2026-12-30T00:07:35Z"
  labels:
    committed.tree.hnc.x-k8s.io/depth: "0"
    hnc.x-k8s.io/included-namespace: "true"
    kubernetes.io/metadata.name: committed
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{".":{},"f:kubernetes.io/metadata.name":{}}}},"manager":"ureq","operation":"Update","time":"2026-12-30T00:07:28Z"}]
  name: committed
  uid: f68732c5-0942-4570-8740-2a32eb150718
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
apiVersion: v1
kind: Namespace
metadata:
  annotations:
    coppice.dev/move: 8ba942f52d63c17d/9fb77d800a8b1b4585fc
    hnc.x-k8s.io/subnamespace-of: committed
  creationTimestamp: "2026-12-30T00:07:35Z"
  labels:
    committed-sub.tree.hnc.x-k8s.io/depth: "0"
    committed.tree.hnc.x-k8s.io/depth: "1"
    hnc.x-k8s.io/included-namespace: "true"
    kubernetes.io/metadata.name: committed-sub
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:hnc.x-k8s.io/subnamespace-of":{}},"f:labels":{".":{},"f:committed-sub.tree.hnc.x-k8s.io/depth":{},"f:committed.tree.hnc.x-k8s.io/depth":{},"f:hnc.x-k8s.io/included-namespace":{},"f:kubernetes.io/metadata.name":{}}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:35Z"}]
  name: committed-sub
  uid: f4be4f75-d119-4600-9914-3abf7e0b8e43
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
apiVersion: v1
kind: Namespace
metadata:
  annotations:
    coppice.dev/move: 76b880e8f58ff3ce/15f84c856584d030e520
  creationTimestamp: "2026-12-30T00:07:34Z"
  labels:
    hnc.x-k8s.io/included-namespace: "true"
    kubernetes.io/metadata.name: resumed
    resumed.tree.hnc.x-k8s.io/depth: "0"
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{".":{},"f:kubernetes.io/metadata.name":{}}}},"manager":"ureq","operation":"Update","time":"2026-12-30T00:07:27Z"}]
  name: resumed
  uid: bd12bc45-f0e1-4b9a-a74f-00fbe555dd78
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
apiVersion: v1
kind: Namespace
metadata:
  annotations:
    coppice.dev/move: 76b880e8f58ff3ce/5b759a2991b0afbab267
    hnc.x-k8s.io/subnamespace-of: resumed
  creationTimestamp: "2026-12-30T00:07:34Z"
  labels:
    hnc.x-k8s.io/included-namespace: "true"
    kubernetes.io/metadata.name: resumed-sub
    resumed-sub.tree.hnc.x-k8s.io/depth: "0"
    resumed.tree.hnc.x-k8s.io/depth: "1"
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:hnc.x-k8s.io/subnamespace-of":{}},"f:labels":{".":{},"f:hnc.x-k8s.io/included-namespace":{},"f:kubernetes.io/metadata.name":{},"f:resumed-sub.tree.hnc.x-k8s.io/depth":{},"f:resumed.tree.hnc.x-k8s.io/depth":{}}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:34Z"}]
  name: resumed-sub
  uid: b3c32fdd-0903-4ce5-81e9-3d8a39558351
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
apiVersion: v1
data:
  k: v
kind: ConfigMap
metadata:
  annotations:
    coppice.dev/move: d9d675775d14bc92/b22c6d9491acbf027f7a
  creationTimestamp: "2026-12-30T00:07:33Z"
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:data":{".":{},"f:k":{}}},"manager":"ureq","operation":"Update","time":"2026-12-30T00:07:27Z"}]
  name: x
  namespace: aborted-sub
  uid: a52aa6a0-b8bf-4f41-8751-720c055def9e
---
apiVersion: v1
data:
  k: v
kind: ConfigMap
metadata:
  annotations:
    coppice.dev/move: 8ba942f52d63c17d/89c24a4ace2a675558b9
  creationTimestamp: "2026-12-30T00:07:36Z"
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:data":{".":{},"f:k":{}}},"manager":"ureq","operation":"Update","time":"2026-12-30T00:07:28Z"}]
  name: x
  namespace: committed-sub
  uid: 10deed00-35e3-496a-9d4e-0f7a42ca46d2
---
apiVersion: v1
data:
  k: v
kind: ConfigMap
metadata:
  annotations:
    coppice.dev/move: 76b880e8f58ff3ce/d2461d80129de60c1751
  creationTimestamp: "2026-12-30T00:07:34Z"
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:data":{".":{},"f:k":{}}},"manager":"ureq","operation":"Update","time":"2026-12-30T00:07:28Z"}]
  name: x
  namespace: resumed-sub
  uid: 416deba8-48b8-4d0b-9099-c4d23a5286a2
---
apiVersion: v1
data:
  k: dg==
kind: Secret
metadata:
  annotations:
    coppice.dev/move: 8ba942f52d63c17d/217d1c17bf7ba8cc9ec1
  creationTimestamp: "2026-12-30T00:07:36Z"
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:data":{".":{},"f:k":{}},"f:metadata":{"f:ownerReferences":{".":{},"k:{\"uid\":\"10deed00-35e3-496a-9d4e-0f7a42ca46d2\"}":{}}},"f:type":{}},"manager":"ureq","operation":"Update","time":"2026-12-30T00:07:28Z"}]
  name: x
  namespace: committed-sub
  ownerReferences:
  - apiVersion: v1
    kind: ConfigMap
    name: x
    uid: 10deed00-35e3-496a-9d4e-0f7a42ca46d2
  uid: 6430949f-cea2-4a80-9be0-e8f0e59ee1f6
type: Opaque
---
apiVersion: batch/v1
kind: CronJob
metadata:
  annotations:
    coppice.dev/move: 8ba942f52d63c17d/610e759ab12e2c3695a0
  creationTimestamp: "2026-12-30T00:07:36Z"
  generation: 1
  managedFields: [{"apiVersion":"batch/v1","fieldsType":"FieldsV1","fieldsV1":{"f:spec":{"f:concurrencyPolicy":{},"f:failedJobsHistoryLimit":{},"f:jobTemplate":{"f:spec":{"f:template":{"f:spec":{"f:containers":{"k:{\"name\":\"c\"}":{".":{},"f:image":{},"f:imagePullPolicy":{},"f:name":{},"f:resources":{},"f:terminationMessagePath":{},"f:terminationMessagePolicy":{}}},"f:dnsPolicy":{},"f:restartPolicy":{},"f:schedulerName":{},"f:securityContext":{},"f:terminationGracePeriodSeconds":{}}}}},"f:schedule":{},"f:successfulJobsHistoryLimit":{},"f:suspend":{}}},"manager":"ureq","operation":"Update","time":"2026-12-30T00:07:28Z"}]
  name: x
  namespace: committed-sub
  uid: 420537dc-92a5-4327-8303-5ffdd20f1b9b
spec:
  concurrencyPolicy: Allow
  failedJobsHistoryLimit: 1
  jobTemplate:
    metadata: {}
    spec:
      template:
        metadata: {}
        spec:
          containers:
          - image: i
            imagePullPolicy: Always
            name: c
            resources: {}
            terminationMessagePath: /dev/termination-log
            terminationMessagePolicy: File
          dnsPolicy: ClusterFirst
          restartPolicy: Never
          schedulerName: default-scheduler
          securityContext: {}
          terminationGracePeriodSeconds: 30
  schedule: 0 0 1 1 *
  successfulJobsHistoryLimit: 3
  suspend: true
status: {}
---
apiVersion: hnc.x-k8s.io/v1alpha2
kind: HierarchyConfiguration
metadata:
  annotations:
    coppice.dev/move: d9d675775d14bc92/7e3ee020c63d9529a489
  creationTimestamp: "2026-12-30T00:07:32Z"
  generation: 2
  managedFields: [{"apiVersion":"hnc.x-k8s.io/v1alpha2","fieldsType":"FieldsV1","fieldsV1":{"f:spec":{".":{},"f:parent":{}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:27Z"}]
  name: hierarchy
  namespace: aborted-sub
  uid: 5edb9e3b-8e6e-48e9-9d39-bbf00504ab27
spec:
  parent: aborted
---
apiVersion: hnc.x-k8s.io/v1alpha2
kind: HierarchyConfiguration
metadata:
  creationTimestamp: "2026-12-30T00:07:32Z"
  finalizers:
  - hnc.x-k8s.io/hasSubnamespace
  generation: 1
  managedFields: [{"apiVersion":"hnc.x-k8s.io/v1alpha2","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:finalizers":{".":{},"v:\"hnc.x-k8s.io/hasSubnamespace\"":{}}},"f:status":{".":{},"f:children":{}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:33Z"}]
  name: hierarchy
  namespace: aborted
  uid: d657ca39-777c-4640-8e1e-481f679e2791
status:
  children:
  - aborted-sub
---
apiVersion: hnc.x-k8s.io/v1alpha2
kind: HierarchyConfiguration
metadata:
  annotations:
    coppice.dev/move: 8ba942f52d63c17d/84e98f489b8d471a320a
  creationTimestamp: "2026-12-30T00:07:35Z"
  generation: 2
  managedFields: [{"apiVersion":"hnc.x-k8s.io/v1alpha2","fieldsType":"FieldsV1","fieldsV1":{"f:spec":{".":{},"f:parent":{}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:28Z"}]
  name: hierarchy
  namespace: committed-sub
  uid: 12c6e0d6-eea2-42d4-8664-64ed46992a6f
spec:
  parent: committed
---
apiVersion: hnc.x-k8s.io/v1alpha2
kind: HierarchyConfiguration
metadata:
  creationTimestamp: "2026-12-30T00:07:35Z"
  finalizers:
  - hnc.x-k8s.io/hasSubnamespace
  generation: 1
  managedFields: [{"apiVersion":"hnc.x-k8s.io/v1alpha2","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:finalizers":{".":{},"v:\"hnc.x-k8s.io/hasSubnamespace\"":{}}},"f:status":{".":{},"f:children":{}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:35Z"}]
  name: hierarchy
  namespace: committed
  uid: d54eeb70-db6f-40ad-851b-0b9a9695f204
status:
  children:
  - committed-sub
---
apiVersion: hnc.x-k8s.io/v1alpha2
kind: HierarchyConfiguration
metadata:
  annotations:
    coppice.dev/move: 76b880e8f58ff3ce/1a2802f7fc58079ca440
  creationTimestamp: "2026-12-30T00:07:34Z"
  generation: 3
  managedFields: [{"apiVersion":"hnc.x-k8s.io/v1alpha2","fieldsType":"FieldsV1","fieldsV1":{"f:spec":{".":{},"f:parent":{}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:28Z"}]
  name: hierarchy
  namespace: resumed-sub
  uid: 83a69787-160f-4e3d-a782-4402b3ff1a63
spec:
  parent: resumed
---
apiVersion: hnc.x-k8s.io/v1alpha2
kind: HierarchyConfiguration
metadata:
  creationTimestamp: "2026-12-30T00:07:34Z"
  finalizers:
  - hnc.x-k8s.io/hasSubnamespace
  generation: 1
  managedFields: [{"apiVersion":"hnc.x-k8s.io/v1alpha2","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:finalizers":{".":{},"v:\"hnc.x-k8s.io/hasSubnamespace\"":{}}},"f:status":{".":{},"f:children":{}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:34Z"}]
  name: hierarchy
  namespace: resumed
  uid: bc6afafe-60a6-4039-9db2-448ec5dd59d5
status:
  children:
  - resumed-sub
---
apiVersion: hnc.x-k8s.io/v1alpha2
kind: SubnamespaceAnchor
metadata:
  annotations:
    coppice.dev/move: d9d675775d14bc92/f682d7018ce36becbf6e
  creationTimestamp: "2026-12-30T00:07:32Z"
  finalizers:
  - hnc.x-k8s.io
  generation: 3
  managedFields: [{"apiVersion":"hnc.x-k8s.io/v1alpha2","fieldsType":"FieldsV1","fieldsV1":{"f:status":{}},"manager":"ureq","operation":"Update","time":"2026-12-30T00:07:27Z"},{"apiVersion":"hnc.x-k8s.io/v1alpha2","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:finalizers":{".":{},"v:\"hnc.x-k8s.io\"":{}}},"f:status":{"f:conditions":{},"f:observedGeneration":{},"f:status":{}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:33Z"}]
  name: aborted-sub
  namespace: aborted
  uid: a9ee47e9-3567-4a8c-ac15-842b155a9a0f
status:
  conditions:
  - lastTransitionTime: "2026-12-30T00:07:33Z"
    message: The namespace has its labels, quota and copies
    observedGeneration: 3
    reason: Ready
    status: "True"
    type: Ready
  observedGeneration: 3
  status: Ok
---
apiVersion: hnc.x-k8s.io/v1alpha2
kind: SubnamespaceAnchor
metadata:
  annotations:
    coppice.dev/move: 8ba942f52d63c17d/e1c24acc75e000b85704
  creationTimestamp: "2026-12-30T00:07:35Z"
  finalizers:
  - hnc.x-k8s.io
  generation: 3
  managedFields: [{"apiVersion":"hnc.x-k8s.io/v1alpha2","fieldsType":"FieldsV1","fieldsV1":{"f:status":{}},"manager":"ureq","operation":"Update","time":"2026-12-30T00:07:28Z"},{"apiVersion":"hnc.x-k8s.io/v1alpha2","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:finalizers":{".":{},"v:\"hnc.x-k8s.io\"":{}}},"f:status":{"f:conditions":{},"f:observedGeneration":{},"f:status":{}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:36Z"}]
  name: committed-sub
  namespace: committed
  uid: 80ab9c32-41df-4de5-825d-3ed8086221e2
status:
  conditions:
  - lastTransitionTime: "2026-12-30T00:07:36Z"
    message: The namespace has its labels, quota and copies
    observedGeneration: 3
    reason: Ready
    status: "True"
    type: Ready
  observedGeneration: 3
  status: Ok
---
apiVersion: hnc.x-k8s.io/v1alpha2
kind: SubnamespaceAnchor
metadata:
  annotations:
    coppice.dev/move: 76b880e8f58ff3ce/b418d8d989544fe9cc51
  creationTimestamp: "2026-12-30T00:07:34Z"
  finalizers:
  - hnc.x-k8s.io
  generation: 3
  managedFields: [{"apiVersion":"hnc.x-k8s.io/v1alpha2","fieldsType":"FieldsV1","fieldsV1":{"f:status":{}},"manager":"ureq","operation":"Update","time":"2026-12-30T00:07:27Z"},{"apiVersion":"hnc.x-k8s.io/v1alpha2","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:finalizers":{".":{},"v:\"hnc.x-k8s.io\"":{}}},"f:status":{"f:conditions":{},"f:observedGeneration":{},"f:status":{}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:34Z"}]
  name: resumed-sub
  namespace: resumed
  uid: 7f642b68-fadb-45af-8b56-a816bda027c4
status:
  conditions:
  - lastTransitionTime: "2026-12-30T00:07:34Z"
    message: The namespace has its labels, quota and copies
    observedGeneration: 3
    reason: Ready
    status: "True"
    type: Ready
  observedGeneration: 3
  status: Ok

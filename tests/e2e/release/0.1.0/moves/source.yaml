---
apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: "2026-12-30T00:07:27Z"
  labels:
    aborted.tree.hnc.x-k8s.io/depth: "0"
    hnc.x-k8s.io/included-namespace: "true"
    kubernetes.io/metadata.name: aborted
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{".":{},"f:kubernetes.io/metadata.name":{}}}},"manager":"ureq","operation":"Update","time":"2026-12-30T00:07:27Z"}]
  name: aborted
  uid: 997b69fd-9a4c-4b27-b2b4-6acc75439cd2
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
    hnc.x-k8s.io/subnamespace-of: aborted
  creationTimestamp: "2026-12-30T00:07:27Z"
  labels:
    aborted-sub.tree.hnc.x-k8s.io/depth: "0"
    aborted.tree.hnc.x-k8s.io/depth: "1"
    hnc.x-k8s.io/included-namespace: "true"
    kubernetes.io/metadata.name: aborted-sub
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:hnc.x-k8s.io/subnamespace-of":{}},"f:labels":{".":{},"f:aborted-sub.tree.hnc.x-k8s.io/depth":{},"f:aborted.tree.hnc.x-k8s.io/depth":{},"f:hnc.x-k8s.io/included-namespace":{},"f:kubernetes.io/metadata.name":{}}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:27Z"}]
  name: aborted-sub
  uid: cb4f0108-a18e-48fc-ba44-821d652bcab6
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: "2026-12-30T00:07:28Z"
  labels:
    committed.tree.hnc.x-k8s.io/depth: "0"
    hnc.x-k8s.io/included-namespace: "true"
    kubernetes.io/metadata.name: committed
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{".":{},"f:kubernetes.io/metadata.name":{}}}},"manager":"ureq","operation":"Update","time":"2026-12-30T00:07:28Z"}]
  name: committed
  uid: 49e428d7-db6e-4e35-a600-4180560258f5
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
    hnc.x-k8s.io/subnamespace-of: committed
  creationTimestamp: "2026-12-30T00:07:28Z"
  labels:
    committed-sub.tree.hnc.x-k8s.io/depth: "0"
    committed.tree.hnc.x-k8s.io/depth: "1"
    hnc.x-k8s.io/included-namespace: "true"
    kubernetes.io/metadata.name: committed-sub
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:hnc.x-k8s.io/subnamespace-of":{}},"f:labels":{".":{},"f:committed-sub.tree.hnc.x-k8s.io/depth":{},"f:committed.tree.hnc.x-k8s.io/depth":{},"f:hnc.x-k8s.io/included-namespace":{},"f:kubernetes.io/metadata.name":{}}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:28Z"}]
  name: committed-sub
  uid: 06d141fb-1a8d-45e1-adf4-4adbef273f48
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: "2026-12-30T00:07:27Z"
  labels:
    hnc.x-k8s.io/included-namespace: "true"
    kubernetes.io/metadata.name: resumed
    resumed.tree.hnc.x-k8s.io/depth: "0"
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{".":{},"f:kubernetes.io/metadata.name":{}}}},"manager":"ureq","operation":"Update","time":"2026-12-30T00:07:27Z"}]
  name: resumed
  uid: 3a91f8c0-a046-456f-9d5e-ae09ef0fe77d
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
    hnc.x-k8s.io/subnamespace-of: resumed
  creationTimestamp: "2026-12-30T00:07:27Z"
  labels:
    hnc.x-k8s.io/included-namespace: "true"
    kubernetes.io/metadata.name: resumed-sub
    resumed-sub.tree.hnc.x-k8s.io/depth: "0"
    resumed.tree.hnc.x-k8s.io/depth: "1"
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:hnc.x-k8s.io/subnamespace-of":{}},"f:labels":{".":{},"f:hnc.x-k8s.io/included-namespace":{},"f:kubernetes.io/metadata.name":{},"f:resumed-sub.tree.hnc.x-k8s.io/depth":{},"f:resumed.tree.hnc.x-k8s.io/depth":{}}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:27Z"}]
  name: resumed-sub
  uid: 46bd8bfb-37d1-49d3-970a-19e52c49c2cc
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
  creationTimestamp: "2026-12-30T00:07:27Z"
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:data":{".":{},"f:k":{}}},"manager":"ureq","operation":"Update","time":"2026-12-30T00:07:27Z"}]
  name: x
  namespace: aborted-sub
  uid: 87c382dc-b93d-4179-a5a5-6d81fc8711bf
---
apiVersion: v1
data:
  k: v
kind: ConfigMap
metadata:
  creationTimestamp: "2026-12-30T00:07:28Z"
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:data":{".":{},"f:k":{}}},"manager":"ureq","operation":"Update","time":"2026-12-30T00:07:28Z"}]
  name: x
  namespace: committed-sub
  uid: d56d11b0-3ea5-437f-827c-b62edfecefe1
---
apiVersion: v1
data:
  k: v
kind: ConfigMap
metadata:
  creationTimestamp: "2026-12-30T00:07:28Z"
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:data":{".":{},"f:k":{}}},"manager":"ureq","operation":"Update","time":"2026-12-30T00:07:28Z"}]
  name: x
  namespace: resumed-sub
  uid: 75ae99ef-2b8a-417b-b7df-ad233107bb27
---
apiVersion: v1
data:
  k: dg==
kind: Secret
metadata:
  creationTimestamp: "2026-12-30T00:07:27Z"
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:data":{".":{},"f:k":{}},"f:metadata":{"f:ownerReferences":{".":{},"k:{\"uid\":\"87c382dc-b93d-4179-a5a5-6d81fc8711bf\"}":{}}},"f:type":{}},"manager":"ureq","operation":"Update","time":"2026-12-30T00:07:27Z"}]
  name: x
  namespace: aborted-sub
  ownerReferences:
  - apiVersion: v1
    kind: ConfigMap
    name: x
    uid: 87c382dc-b93d-4179-a5a5-6d81fc8711bf
  uid: ab218821-ab30-4e4e-988d-05704196417a
type: Opaque
---
apiVersion: v1
data:
  k: dg==
kind: Secret
metadata:
  creationTimestamp: "2026-12-30T00:07:28Z"
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:data":{".":{},"f:k":{}},"f:metadata":{"f:ownerReferences":{".":{},"k:{\"uid\":\"d56d11b0-3ea5-437f-827c-b62edfecefe1\"}":{}}},"f:type":{}},"manager":"ureq","operation":"Update","time":"2026-12-30T00:07:28Z"}]
  name: x
  namespace: committed-sub
  ownerReferences:
  - apiVersion: v1
    kind: ConfigMap
    name: x
    uid: d56d11b0-3ea5-437f-827c-b62edfecefe1
  uid: 1ac8e8d1-c2b4-4b43-80ec-f8e943243b43
type: Opaque
---
apiVersion: v1
data:
  k: dg==
kind: Secret
metadata:
  creationTimestamp: "2026-12-30T00:07:28Z"
  managedFields: [{"apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"f:data":{".":{},"f:k":{}},"f:metadata":{"f:ownerReferences":{".":{},"k:{\"uid\":\"75ae99ef-2b8a-417b-b7df-ad233107bb27\"}":{}}},"f:type":{}},"manager":"ureq","operation":"Update","time":"2026-12-30T00:07:28Z"}]
  name: x
  namespace: resumed-sub
  ownerReferences:
  - apiVersion: v1
    kind: ConfigMap
    name: x
    uid: 75ae99ef-2b8a-417b-b7df-ad233107bb27
  uid: fee3cbc6-2aca-4b0d-b16a-24d10b8a819e
type: Opaque
---
apiVersion: batch/v1
kind: CronJob
metadata:
  creationTimestamp: "2026-12-30T00:07:27Z"
  generation: 2
  managedFields: [{"apiVersion":"batch/v1","fieldsType":"FieldsV1","fieldsV1":{"f:spec":{"f:concurrencyPolicy":{},"f:failedJobsHistoryLimit":{},"f:jobTemplate":{"f:spec":{"f:template":{"f:spec":{"f:containers":{"k:{\"name\":\"c\"}":{".":{},"f:image":{},"f:imagePullPolicy":{},"f:name":{},"f:resources":{},"f:terminationMessagePath":{},"f:terminationMessagePolicy":{}}},"f:dnsPolicy":{},"f:restartPolicy":{},"f:schedulerName":{},"f:securityContext":{},"f:terminationGracePeriodSeconds":{}}}}},"f:schedule":{},"f:successfulJobsHistoryLimit":{}}},"manager":"ureq","operation":"Update","time":"2026-12-30T00:07:27Z"},{"apiVersion":"batch/v1","fieldsType":"FieldsV1","fieldsV1":{"f:spec":{"f:suspend":{}}},"manager":"coppice-move","operation":"Update","time":"2026-12-30T00:07:32Z"}]
  name: x
  namespace: aborted-sub
  uid: 1287ca94-db3e-4131-8f5f-1a0a811dea2f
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
apiVersion: batch/v1
kind: CronJob
metadata:
  creationTimestamp: "2026-12-30T00:07:28Z"
  generation: 2
  managedFields: [{"apiVersion":"batch/v1","fieldsType":"FieldsV1","fieldsV1":{"f:spec":{"f:concurrencyPolicy":{},"f:failedJobsHistoryLimit":{},"f:jobTemplate":{"f:spec":{"f:template":{"f:spec":{"f:containers":{"k:{\"name\":\"c\"}":{".":{},"f:image":{},"f:imagePullPolicy":{},"f:name":{},"f:resources":{},"f:terminationMessagePath":{},"f:terminationMessagePolicy":{}}},"f:dnsPolicy":{},"f:restartPolicy":{},"f:schedulerName":{},"f:securityContext":{},"f:terminationGracePeriodSeconds":{}}}}},"f:schedule":{},"f:successfulJobsHistoryLimit":{}}},"manager":"ureq","operation":"Update","time":"2026-12-30T00:07:28Z"},{"apiVersion":"batch/v1","fieldsType":"FieldsV1","fieldsV1":{"f:spec":{"f:suspend":{}}},"manager":"coppice-move","operation":"Update","time":"2026-12-30T00:07:35Z"}]
  name: x
  namespace: committed-sub
  uid: d4fcd132-c8c0-4be1-a3b6-893322dc9edf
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
apiVersion: batch/v1
kind: CronJob
metadata:
  creationTimestamp: "2026-12-30T00:07:28Z"
  generation: 2
  managedFields: [{"apiVersion":"batch/v1","fieldsType":"FieldsV1","fieldsV1":{"f:spec":{"f:concurrencyPolicy":{},"f:failedJobsHistoryLimit":{},"f:jobTemplate":{"f:spec":{"f:template":{"f:spec":{"f:containers":{"k:{\"name\":\"c\"}":{".":{},"f:image":{},"f:imagePullPolicy":{},"f:name":{},"f:resources":{},"f:terminationMessagePath":{},"f:terminationMessagePolicy":{}}},"f:dnsPolicy":{},"f:restartPolicy":{},"f:schedulerName":{},"f:securityContext":{},"f:terminationGracePeriodSeconds":{}}}}},"f:schedule":{},"f:successfulJobsHistoryLimit":{}}},"manager":"ureq","operation":"Update","time":"2026-12-30T00:07:28Z"},{"apiVersion":"batch/v1","fieldsType":"FieldsV1","fieldsV1":{"f:spec":{"f:suspend":{}}},"manager":"coppice-move","operation":"Update","time":"2026-12-30T00:07:33Z"}]
  name: x
  namespace: resumed-sub
  uid: b6fecd6d-7ce2-4506-9ea3-a2a8171f41a7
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
  creationTimestamp: "2026-12-30T00:07:27Z"
  generation: 1
  managedFields: [{"apiVersion":"hnc.x-k8s.io/v1alpha2","fieldsType":"FieldsV1","fieldsV1":{"f:spec":{".":{},"f:parent":{}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:27Z"}]
  name: hierarchy
  namespace: aborted-sub
  uid: c6dee400-1b08-464b-bd21-effd1b5085b2
spec:
  parent: aborted
---
apiVersion: hnc.x-k8s.io/v1alpha2
kind: HierarchyConfiguration
metadata:
  creationTimestamp: "2026-12-30T00:07:27Z"
  finalizers:
  - hnc.x-k8s.io/hasSubnamespace
  generation: 1
  managedFields: [{"apiVersion":"hnc.x-k8s.io/v1alpha2","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:finalizers":{".":{},"v:\"hnc.x-k8s.io/hasSubnamespace\"":{}}},"f:status":{".":{},"f:children":{}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:27Z"}]
  name: hierarchy
  namespace: aborted
  uid: d8cc41cb-3645-4718-bbc8-ff4755df5c98
status:
  children:
  - aborted-sub
---
apiVersion: hnc.x-k8s.io/v1alpha2
kind: HierarchyConfiguration
metadata:
  creationTimestamp: "2026-12-30T00:07:28Z"
  generation: 1
  managedFields: [{"apiVersion":"hnc.x-k8s.io/v1alpha2","fieldsType":"FieldsV1","fieldsV1":{"f:spec":{".":{},"f:parent":{}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:28Z"}]
  name: hierarchy
  namespace: committed-sub
  uid: 8cc3c0a3-0180-42a9-a9f0-f89cdf1a0a3b
spec:
  parent: committed
---
apiVersion: hnc.x-k8s.io/v1alpha2
kind: HierarchyConfiguration
metadata:
  creationTimestamp: "2026-12-30T00:07:28Z"
  finalizers:
  - hnc.x-k8s.io/hasSubnamespace
  generation: 1
  managedFields: [{"apiVersion":"hnc.x-k8s.io/v1alpha2","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:finalizers":{".":{},"v:\"hnc.x-k8s.io/hasSubnamespace\"":{}}},"f:status":{".":{},"f:children":{}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:28Z"}]
  name: hierarchy
  namespace: committed
  uid: d16ac1a8-cfa0-440d-9e08-fad16c9907df
status:
  children:
  - committed-sub
---
apiVersion: hnc.x-k8s.io/v1alpha2
kind: HierarchyConfiguration
metadata:
  creationTimestamp: "2026-12-30T00:07:28Z"
  generation: 1
  managedFields: [{"apiVersion":"hnc.x-k8s.io/v1alpha2","fieldsType":"FieldsV1","fieldsV1":{"f:spec":{".":{},"f:parent":{}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:28Z"}]
  name: hierarchy
  namespace: resumed-sub
  uid: d0158081-dbf2-410e-a92a-8f59cdf5d948
spec:
  parent: resumed
---
apiVersion: hnc.x-k8s.io/v1alpha2
kind: HierarchyConfiguration
metadata:
  creationTimestamp: "2026-12-30T00:07:28Z"
  finalizers:
  - hnc.x-k8s.io/hasSubnamespace
  generation: 1
  managedFields: [{"apiVersion":"hnc.x-k8s.io/v1alpha2","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:finalizers":{".":{},"v:\"hnc.x-k8s.io/hasSubnamespace\"":{}}},"f:status":{".":{},"f:children":{}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:28Z"}]
  name: hierarchy
  namespace: resumed
  uid: b1782bfd-a933-423a-9ea6-3d1cc6e633db
status:
  children:
  - resumed-sub
---
apiVersion: hnc.x-k8s.io/v1alpha2
kind: SubnamespaceAnchor
metadata:
  creationTimestamp: "2026-12-30T00:07:27Z"
  finalizers:
  - hnc.x-k8s.io
  generation: 4
  managedFields: [{"apiVersion":"hnc.x-k8s.io/v1alpha2","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:finalizers":{".":{},"v:\"hnc.x-k8s.io\"":{}}},"f:status":{"f:conditions":{},"f:observedGeneration":{},"f:status":{}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:27Z"},{"apiVersion":"hnc.x-k8s.io/v1alpha2","fieldsType":"FieldsV1","fieldsV1":{"f:status":{}},"manager":"ureq","operation":"Update","time":"2026-12-30T00:07:27Z"}]
  name: aborted-sub
  namespace: aborted
  uid: 8cf8d1d1-e005-4094-96c9-a1b62d904e48
status:
  conditions:
  - lastTransitionTime: "2026-12-30T00:07:27Z"
    message: The namespace has its labels, quota and copies
    observedGeneration: 4
    reason: Ready
    status: "True"
    type: Ready
  observedGeneration: 4
  status: Ok
---
apiVersion: hnc.x-k8s.io/v1alpha2
kind: SubnamespaceAnchor
metadata:
  creationTimestamp: "2026-12-30T00:07:28Z"
  finalizers:
  - hnc.x-k8s.io
  generation: 4
  managedFields: [{"apiVersion":"hnc.x-k8s.io/v1alpha2","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:finalizers":{".":{},"v:\"hnc.x-k8s.io\"":{}}},"f:status":{"f:conditions":{},"f:observedGeneration":{},"f:status":{}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:28Z"},{"apiVersion":"hnc.x-k8s.io/v1alpha2","fieldsType":"FieldsV1","fieldsV1":{"f:status":{}},"manager":"ureq","operation":"Update","time":"2026-12-30T00:07:28Z"}]
  name: committed-sub
  namespace: committed
  uid: d132493e-138c-4458-bef0-84e518292b44
status:
  conditions:
  - lastTransitionTime: "2026-12-30T00:07:28Z"
    message: The namespace has its labels, quota and copies
    observedGeneration: 4
    reason: Ready
    status: "True"
    type: Ready
  observedGeneration: 4
  status: Ok
---
apiVersion: hnc.x-k8s.io/v1alpha2
kind: SubnamespaceAnchor
metadata:
  creationTimestamp: "2026-12-30T00:07:27Z"
  finalizers:
  - hnc.x-k8s.io
  generation: 4
  managedFields: [{"apiVersion":"hnc.x-k8s.io/v1alpha2","fieldsType":"FieldsV1","fieldsV1":{"f:status":{}},"manager":"ureq","operation":"Update","time":"2026-12-30T00:07:27Z"},{"apiVersion":"hnc.x-k8s.io/v1alpha2","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:finalizers":{".":{},"v:\"hnc.x-k8s.io\"":{}}},"f:status":{"f:conditions":{},"f:observedGeneration":{},"f:status":{}}},"manager":"coppice","operation":"Update","time":"2026-12-30T00:07:28Z"}]
  name: resumed-sub
  namespace: resumed
  uid: a8931f09-13ad-4336-8ba6-dbbeab494b7f
status:
  conditions:
  - lastTransitionTime: "2026-12-30T00:07:28Z"
    message: The namespace has its labels, quota and copies
    observedGeneration: 4
    reason: Ready
    status: "True"
    type: Ready
  observedGeneration: 4
  status: Ok
